"""One channel, from the start of the call or a resume to a pause or the end."""

import base64
from collections import deque

import numpy as np

from sunwai.audio.endpointing import Endpointer, Speech
from sunwai.audio.voice_activity import WINDOW_SAMPLES, VoiceActivity
from sunwai.clock import Floats

AUDIBLE = 0.1  # below this it is mere noise, which is better left as it is


class Track:
    def __init__(self, endpointer: Endpointer) -> None:
        self.endpointer = endpointer
        self.activity = VoiceActivity()
        self._skipping = 0
        # Before each window that the endpointer holds, and after the last.
        self._states = deque([self.activity.state])

    def carry_on(self, skipped_windows: int, state: str) -> None:
        """Pass over windows that are accounted for, and go on from `activity_at_start`."""
        self._skipping = skipped_windows
        self.endpointer.start += skipped_windows * WINDOW_SAMPLES
        self.activity.state = self._states[0] = np.frombuffer(base64.b64decode(state), "<f4")

    def activity_at_start(self) -> str:
        return base64.b64encode(self._states[-1 - self._held()].astype("<f4").tobytes()).decode()

    def feed(self, window: Floats, probability: float, borrowed: bool = False) -> Speech | None:
        """Once `activity` has heard the window.

        A `borrowed` window holds only the other channel's sound, and is not speech here.
        """
        if self._skipping:
            self._skipping -= 1
            self.activity.state = self._states[0]
            return None
        if borrowed and probability > AUDIBLE:
            window, probability = np.zeros_like(window), 0
        speech = self.endpointer.feed(window, probability)
        self._states.append(self.activity.state)
        while len(self._states) > self._held() + 1:
            self._states.popleft()
        return speech

    def _held(self) -> int:
        return (self.endpointer.position - self.endpointer.start) // WINDOW_SAMPLES
