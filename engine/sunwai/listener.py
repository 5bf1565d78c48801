"""The live half of a call: audio in; partials and finished stretches out. It never waits."""

import time
from collections.abc import Sequence
from dataclasses import replace

from sunwai.audio.codecs import decode
from sunwai.audio.crosstalk import Crosstalk
from sunwai.audio.endpointing import Endpointer, Speech
from sunwai.audio.tracks import Track
from sunwai.audio.voice_activity import WINDOW_SAMPLES, VoiceActivityModel
from sunwai.audio.windows import Windower
from sunwai.call_setup import CallChange, CallSetup, Channel
from sunwai.clock import SAMPLE_RATE, Floats, to_samples
from sunwai.errors import InputError
from sunwai.events import MarkKind, Partial, Utterance
from sunwai.heard import (
    Began,
    Bookmark,
    Changed,
    Ended,
    Flushed,
    Heard,
    Marked,
    Paused,
    Progress,
    Spoken,
)
from sunwai.partials import RolesFound
from sunwai.recognition.recogniser import Recogniser
from sunwai.redaction.redactor import Redactor
from sunwai.transcriber import Transcriber

# Devanagari takes a token or more for each letter, and Whisper writes 224 at most.
DEVANAGARI_STRETCH_SECONDS = 10


class Listener:
    """Call `poll` after every other method, and whenever a model has answered."""

    def __init__(
        self,
        setup: CallSetup,
        activity_model: VoiceActivityModel,
        recogniser: Recogniser,
        redactor: Redactor | None = None,
        roles_found: RolesFound | None = None,
    ) -> None:
        self._setup = setup
        self._activity_model = activity_model
        self._recogniser = recogniser
        self._transcriber = Transcriber(setup, recogniser, redactor, roles_found)
        self.check(setup)
        self._language = setup.language
        self._crosstalk = Crosstalk()
        self._split_frame = b""
        self._received = 0  # samples per channel, at the sender's rate
        self._reported = 0
        self._ended = False
        self._quiet_at: dict[int, int] = {}  # by channel, when its `quiet` mark is due
        self._speaking: set[int] = set()  # channels
        self._tracks: list[Track] = []
        self._listen()
        self._queue(Began())

    def carry_on(self, bookmark: Bookmark, said: Sequence[Utterance]) -> None:
        """Instead of beginning: the next audio is from the bookmark's sample."""
        self._transcriber.restore(bookmark, said)
        self._received = self._reported = bookmark.sample
        self._language = bookmark.language
        self._crosstalk = Crosstalk(bookmark.likeness)
        self._listen()
        self._tracks = self._tracks[: len(bookmark.starts)]
        for track, start, state in zip(
            self._tracks, bookmark.starts, bookmark.activity, strict=True
        ):
            track.carry_on(round((start - self._now()) / WINDOW_SAMPLES), state)

    @property
    def behind(self) -> bool:
        """Whether more audio would only queue up behind the models."""
        return self._transcriber.behind

    @property
    def busy(self) -> bool:
        """Whether words are waiting for a model."""
        return self._transcriber.busy

    def feed(self, audio: bytes) -> None:
        self._check_open()
        audio = self._split_frame + audio
        whole = len(audio) - len(audio) % self._setup.frame_bytes
        self._split_frame = audio[whole:]
        self._received += whole // self._setup.frame_bytes
        if self._tracks:
            began = time.thread_time()
            samples = decode(audio[:whole], self._setup.encoding, len(self._tracks))
            self._hear(self._windower.feed(samples))
            self._recogniser.decoder.observe("voice_activity", time.thread_time() - began)
        self._report_progress(least=self._setup.sample_rate)

    def pause(self) -> None:
        self._check_open()
        if self._tracks:
            self._stop_listening()
            self._queue(Paused(self._now(), paused=True))
            self._report_progress()

    def resume(self) -> None:
        self._check_open()
        if not self._tracks:
            self._listen()
            self._queue(Paused(self._now(), paused=False))

    def flush(self) -> None:
        """End the open stretches at the last sample received, and go on listening."""
        self._check_open()
        if self._tracks:
            self._stop_listening("flushed")
            self._listen()
            self._transcriber.put(Flushed())
            self._report_progress()

    def skip(self, samples: int) -> None:
        """Move the clock over audio that never came. The open stretches end before it."""
        self._check_open()
        listening = bool(self._tracks)
        if listening:
            self._stop_listening()
        self._received += samples
        if listening:
            self._listen()
        self._report_progress()

    def check(self, change: CallChange | CallSetup) -> None:
        """Raises `InputError` if no model hears its language."""
        if change.language:
            self._recogniser.check(change.language)

    def update(self, change: CallChange) -> None:
        self._check_open()
        self.check(change)
        if change.language not in (None, self._language):
            listening = bool(self._tracks)
            if listening:  # what has been said so far was in the other language
                self._stop_listening()
            self._language = change.language or self._language
            if listening:
                self._listen()
        self._queue(Changed(self._now(), change))

    def finish(self, reason: str) -> None:
        self._check_open()
        if self._tracks:
            self._stop_listening()
            self._listen()  # so that the last bookmark is no pause
        self._report_progress()
        self._transcriber.put(Ended(reason))
        self._ended = True

    def poll(self) -> list[Partial | Heard]:
        """New partials, then the items that are ready for the interpreter."""
        return self._transcriber.poll()

    def settle(self, heard: Heard) -> list[Partial]:
        """The item's final events have gone out: clear its partial, unless a newer one shows."""
        return self._transcriber.settle(heard)

    def _check_open(self) -> None:
        if self._ended:
            raise InputError(f"the call {self._setup.call_id} has ended")

    def _role(self, channel: int) -> Channel:
        return "mixed" if self._crosstalk.copied else self._setup.channels[channel]

    def _now(self) -> int:
        return self._received * SAMPLE_RATE // self._setup.sample_rate

    def _listen(self) -> None:
        settings = self._recogniser.config.endpoint
        if silence := self._setup.silence_seconds:
            settings = settings.model_copy(update={"silence_seconds": silence})
        in_pieces = self._recogniser.whisper_for(self._language) is None
        if self._language in ("hi", "hi-en", "auto") and not in_pieces:
            longest = min(settings.max_stretch_seconds, DEVANAGARI_STRETCH_SECONDS)
            settings = settings.model_copy(update={"max_stretch_seconds": longest})
        self._windower = Windower(self._setup.sample_rate, len(self._setup.channels))
        self._tracks = [
            Track(Endpointer(settings, self._now(), in_pieces)) for _ in self._setup.channels
        ]

    def _stop_listening(self, mark: MarkKind = "speech_ended") -> None:
        self._hear(self._windower.finish())
        for channel, track in enumerate(self._tracks):
            if speech := track.endpointer.finish():
                self._end_stretch(channel, speech)
            if speech or mark == "flushed":
                self._mark(mark, channel, self._now())
        self._tracks = []

    def _hear(self, windows: Floats) -> None:
        # Channels move in step, so stretches queue up in the order of their endpoints.
        activities = [track.activity for track in self._tracks]
        for window in windows:
            chances = self._activity_model.probabilities(activities, window)
            borrowed = self._crosstalk.feed(window, chances) if len(window) == 2 else (False,)
            for channel, samples in enumerate(window):
                ended = self._tracks[channel].feed(samples, chances[channel], borrowed[channel])
                self._follow(channel, ended)

    def _follow(self, channel: int, speech: Speech | None) -> None:
        """After a window, which may have ended some `speech`."""
        endpointer = self._tracks[channel].endpointer
        if speech:
            self._end_stretch(channel, speech)
            self._mark(
                "speech_cut" if speech.state == "cut" else "speech_ended", channel, speech.end
            )
        if speech := endpointer.open_speech():
            if channel not in self._speaking:
                self._speaking.add(channel)
                self._mark("speech_started", channel, speech.start)
            self._pass_on(channel, speech)
        elif channel in self._quiet_at and endpointer.position >= self._quiet_at[channel]:
            self._mark("quiet", channel, self._quiet_at.pop(channel))

    def _end_stretch(self, channel: int, speech: Speech) -> None:
        self._speaking.discard(channel)
        self._pass_on(channel, speech)
        self._quiet_at[channel] = speech.voiced_end + to_samples(self._setup.quiet_seconds)

    def _pass_on(self, channel: int, speech: Speech) -> None:
        horizon = min(speech.start, *(track.endpointer.start for track in self._tracks))
        role = self._role(channel)
        self._queue(Spoken(channel, speech, self._now(), self._language, role, horizon))

    def _mark(self, kind: MarkKind, channel: int, sample: int) -> None:
        if self._setup.marks:
            self._transcriber.put(Marked(kind, channel, min(sample, self._now())))

    def _report_progress(self, least: int = 1) -> None:
        sample = self._settled()
        if sample - self._reported >= least:
            self._reported = sample
            self._queue(Progress(sample))

    def _settled(self) -> int:
        rate = self._setup.sample_rate
        start = min((track.endpointer.start for track in self._tracks), default=self._now())
        return self._received if start >= self._now() else start * rate // SAMPLE_RATE

    def _queue(self, item: Heard | Spoken) -> None:
        starts = tuple(track.endpointer.start for track in self._tracks)
        activity = tuple(track.activity_at_start() for track in self._tracks)
        likeness = self._crosstalk.likeness
        bookmark = Bookmark(self._settled(), starts, activity, 0, self._language, likeness=likeness)
        self._transcriber.put(replace(item, bookmark=bookmark))
