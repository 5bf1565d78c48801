"""Who says each word on a channel that carries both sides of a call."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from sunwai.clock import Floats
from sunwai.events import Speaker
from sunwai.inference import Model
from sunwai.recognition.words import TimedWord
from sunwai.speakers.calibration import Calibration
from sunwai.speakers.phrases import cut_phrases
from sunwai.speakers.runner import SpeakerRequest, SpeakerResult
from sunwai.speakers.voiceprints import Voiceprint
from sunwai.speakers.voices import Voices


@dataclass(frozen=True)
class Turn:
    """Consecutive words of one voice. Voices count from 0, in order of appearance."""

    speaker: Speaker
    voice: int
    words: tuple[TimedWord, ...]


class SpeakerTracker:
    """The state of one mixed channel. Give it the channel's stretches in order."""

    def __init__(
        self, model: Model[SpeakerRequest, SpeakerResult], calibration: Calibration
    ) -> None:
        self.model_name = calibration.model
        self._model = model
        self._voices = Voices(calibration)
        self._last_word = ""
        self._state: dict[str, Any] | None = None

    def set_voiceprint(self, voiceprint: Voiceprint | None) -> None:
        """This agent has the call from now on; None if the agent is not enrolled."""
        if voiceprint is None:
            self._voices.set_voiceprint(None, 0)
        else:
            embedding = np.array(voiceprint.embedding, np.float32)
            self._voices.set_voiceprint(embedding, voiceprint.speech_seconds)

    def state(self) -> dict[str, Any] | None:
        return self._state

    def restore(self, state: dict[str, Any] | None) -> None:
        if state:
            self._voices.restore(state)
            self._state = state

    def assign(
        self, audio: Floats, words: Sequence[TimedWord], last_end: int | None = None
    ) -> list[Turn]:
        """Split one stretch's words into turns, which cover them all in order.

        Raises:
            ModelError: the model failed. The tracker is then as it was before.
        """
        if not words:
            return []
        phrases = cut_phrases(words, len(audio), self._last_word, last_end)
        request = SpeakerRequest(audio, tuple(phrase.window for phrase in phrases))
        labels = self._voices.label(phrases, self._model.submit(request).result().embeddings)
        self._last_word, self._state = words[-1].text, self._voices.state()
        runs = groupby(zip(labels, phrases, strict=True), key=lambda pair: pair[0])
        return [
            Turn(speaker, voice, tuple(word for _, phrase in run for word in phrase.words))
            for (speaker, voice), run in runs
        ]
