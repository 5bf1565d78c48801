"""From audio at the sender's rate, in any sizes, to equal windows at 16 kHz."""

from collections.abc import Iterator

import numpy as np
import soxr

from sunwai.audio.codecs import decode
from sunwai.audio.voice_activity import WINDOW_SAMPLES
from sunwai.clock import SAMPLE_RATE, Floats
from sunwai.files.recordings import Recording


class Windower:
    """The same samples give the same windows, however they were split."""

    def __init__(self, sample_rate: int, channel_count: int) -> None:
        self._resampler = soxr.ResampleStream(sample_rate, SAMPLE_RATE, channel_count)
        self._waiting: Floats = np.empty((0, channel_count), np.float32)

    def feed(self, samples: Floats) -> Floats:
        """(samples, channels) in; (windows, channels, WINDOW_SAMPLES) out."""
        return self._split(self._resampler.resample_chunk(samples))

    def finish(self) -> Floats:
        """What the resampler held back, filled up with silence to a whole window."""
        rest = self._resampler.resample_chunk(self._waiting[:0], last=True)
        filling = -(len(self._waiting) + len(rest)) % WINDOW_SAMPLES
        return self._split(np.pad(rest, ((0, filling), (0, 0))))

    def _split(self, resampled: Floats) -> Floats:
        samples = np.concatenate([self._waiting, resampled])
        whole = len(samples) - len(samples) % WINDOW_SAMPLES
        self._waiting = samples[whole:]
        return samples[:whole].reshape(-1, WINDOW_SAMPLES, samples.shape[1]).transpose(0, 2, 1)


def windows_of(recording: Recording, channel: int) -> Iterator[Floats]:
    windower = Windower(recording.sample_rate, 1)
    for block in recording.blocks(1.0):
        samples = decode(block, "pcm_s16le", recording.channel_count)
        yield from windower.feed(samples[:, [channel]])[:, 0]
