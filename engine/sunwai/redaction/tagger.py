"""A small convolutional network that says how likely each word is to be each kind of secret.

`python -m benchmarks.redaction_training` writes its weights.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sunwai.redaction.features import features
from sunwai.redaction.turn import Turn

PATH = Path(__file__).with_name("tagger.npz")
NO_SECRETS = ("plain", "harmless", "name")  # the first of the labels; the kinds follow
DILATIONS = (1, 2, 4, 8, 1)  # so a word is judged by 16 on either side


class Tagger:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._rows = {name: row for row, name in enumerate(stored["features"].tolist())}
            self.labels: list[str] = stored["labels"].tolist()
            self._embeddings, self._layers, self._biases, self._output = (
                stored[name].astype(np.float32)
                for name in ("embeddings", "layers", "biases", "output")
            )

    def chances(self, turn: Turn) -> NDArray[np.float32]:
        """A row for each of the turn's words, and a column for each label."""
        rows = ([self._rows[one] for one in own if one in self._rows] for own in features(turn))
        states = np.stack([self._embeddings[own].sum(axis=0) for own in rows])
        for step, layer, bias in zip(DILATIONS, self._layers, self._biases, strict=True):
            padding = np.zeros((step, states.shape[1]), np.float32)
            padded = np.concatenate([padding, states, padding])
            window = np.hstack([padded[: -2 * step], states, padded[2 * step :]])
            states = states + np.maximum(window @ layer + bias, 0)
        scores = states[len(turn.heard) :] @ self._output
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


@cache
def shipped() -> Tagger:
    return Tagger(PATH)
