"""The final half of a call: finished stretches in, stored events out. It waits for models."""

from collections.abc import Mapping, Sequence
from typing import Any

from sunwai.call_setup import CallSetup
from sunwai.clock import to_seconds, utc_now
from sunwai.conversation import Conversation, Unit
from sunwai.errors import InputError, ModelError
from sunwai.events import (
    Ack,
    CallStarted,
    CallUpdated,
    Error,
    Event,
    Mark,
    Speaker,
    Word,
)
from sunwai.heard import Began, Changed, Ended, Heard, Marked, Paused, Progress, Stretch
from sunwai.recognition.words import TimedWord
from sunwai.speakers.tracker import SpeakerTracker
from sunwai.speakers.voiceprints import Voiceprints

MIXED_CHANNEL = -1

_Turn = tuple[Speaker, int | None, Sequence[TimedWord]]


class Interpreter:
    """Give it the listener's items in order, one at a time, from any one thread at a time."""

    def __init__(
        self,
        setup: CallSetup,
        conversation: Conversation,
        tracker: SpeakerTracker,
        voiceprints: Voiceprints,
        checkpoints: Mapping[str, str],
    ) -> None:
        self._setup = setup
        self._conversation = conversation
        self._tracker = tracker
        self._voiceprints = voiceprints
        self._checkpoints = checkpoints
        self._agent_id = setup.agent_id
        self._is_mixed = "mixed" in setup.channels
        self._transfers = 0
        self._transferred_at = 0
        self._voices: dict[tuple[int, int], int] = {}

    def voices(self) -> dict[str, Any]:
        """What `carry_on` needs beside the stored events, ready for JSON."""
        return {
            "numbers": list(self._voices),
            "transfers": (self._transfers, self._transferred_at),
            "tracker": self._tracker.state(),
        }

    def carry_on(self, stored: Sequence[Event], voices: Mapping[str, Any]) -> None:
        """Instead of `Began`: go on from where another interpreter was."""
        self._conversation.carry_on(stored)
        named = [event.agent_id for event in stored if isinstance(event, CallStarted | CallUpdated)]
        self._agent_id = next(filter(None, reversed(named)), None)
        self._voices = {(channel, who): at for at, (channel, who) in enumerate(voices["numbers"])}
        self._transfers, self._transferred_at = voices["transfers"]
        self._is_mixed |= voices["tracker"] is not None
        self._load_voiceprint()
        self._tracker.restore(voices["tracker"])

    def interpret(self, heard: Heard) -> list[Event]:
        call_id, conversation = self._setup.call_id, self._conversation
        match heard:
            case Began():
                return [*conversation.change(self._started()), *self._load_voiceprint()]
            case Stretch():
                return conversation.advance(to_seconds(heard.horizon)) + self._understand(heard)
            case Progress(sample):
                due = conversation.advance(sample // self._setup.sample_rate)
                return [*due, Ack(call_id=call_id, sample=sample)]
            case Marked(kind, channel, sample):
                return [Mark(call_id=call_id, kind=kind, channel=channel, time=to_seconds(sample))]
            case Paused(sample, paused):
                return conversation.change(
                    CallUpdated(call_id=call_id, start=to_seconds(sample), paused=paused)
                )
            case Changed():
                return self._apply(heard)
            case Ended(reason):
                return conversation.end(reason)

    def _started(self) -> CallStarted:
        return CallStarted(
            call_id=self._setup.call_id,
            started_at=utc_now(),
            agent_id=self._setup.agent_id,
            language=self._setup.language,
            metadata=self._setup.metadata,
            models=self._checkpoints,
        )

    def _apply(self, changed: Changed) -> list[Event]:
        change = changed.change
        if not change.model_dump(exclude_none=True):
            return []
        updated = CallUpdated(
            call_id=self._setup.call_id,
            start=to_seconds(changed.sample),
            agent_id=change.agent_id,
            language=change.language,
            metadata=change.metadata,
        )
        events = self._conversation.change(updated)
        if change.agent_id not in (None, self._agent_id):
            if self._agent_id is not None:
                self._transfers += 1
                self._transferred_at = changed.sample
            self._agent_id = change.agent_id
            events += self._load_voiceprint()
        return events

    def _load_voiceprint(self) -> list[Event]:
        if self._agent_id is None or not self._is_mixed:
            return []
        try:
            voiceprint = self._voiceprints.load(self._agent_id, self._tracker.model_name)
        except InputError as error:
            self._tracker.set_voiceprint(None)
            call_id = self._setup.call_id
            return [
                Error(call_id=call_id, code="bad_voiceprint", message=str(error), retryable=False)
            ]
        self._tracker.set_voiceprint(voiceprint)
        return []

    def _understand(self, stretch: Stretch) -> list[Event]:
        transcript = stretch.transcript
        timed, failures = list(transcript.words), list(transcript.failures)
        events: list[Event] = []
        if stretch.role == "mixed" and not self._is_mixed:  # one call, copied to both channels
            self._is_mixed = True
            events += self._load_voiceprint()
        for speaker, voice, turn in self._turns(stretch, timed, failures):
            said = [_on_call_clock(word, stretch) for word in turn]
            cuts = self._cut(said, transcript.punctuated, failures)
            units = [
                Unit(
                    speaker=speaker,
                    voice=voice,
                    start=words[0].start,
                    end=words[-1].end,
                    language=transcript.language,
                    text=" ".join(word.text for word in words),
                    words=words,
                    stretch=stretch.number,
                    degraded=bool(failures) or transcript.shed,
                )
                for words in cuts
            ]
            events += self._conversation.add(*units)
        return [*map(self._conversation.report, failures), *events]

    def _turns(
        self, stretch: Stretch, words: list[TimedWord], failures: list[ModelError]
    ) -> list[_Turn]:
        if not words:
            return []
        role = stretch.role
        if role != "mixed":
            # A transfer can come before the endpoint of the former agent's last words.
            is_former = (stretch.transcript.start + stretch.end) // 2 < self._transferred_at
            occupant = self._transfers - is_former if role == "agent" else 0
            return [(role, self._voice(stretch.channel, occupant), words)]
        try:
            turns = self._tracker.assign(stretch.audio, words, stretch.transcript.last_end)
        except ModelError as failure:
            failures.append(failure)
            return [("unknown", None, words)]
        return [
            (turn.speaker, self._voice(MIXED_CHANNEL, turn.voice), turn.words) for turn in turns
        ]

    def _voice(self, channel: int, occupant: int) -> int:
        return self._voices.setdefault((channel, occupant), len(self._voices))

    def _cut(
        self, words: list[Word], punctuated: bool, failures: list[ModelError]
    ) -> list[Sequence[Word]]:
        try:
            return self._conversation.understanding.cut(words, punctuated)
        except ModelError as failure:
            failures.append(failure)
            return [words]


def _on_call_clock(word: TimedWord, stretch: Stretch) -> Word:
    start, end = (
        min(stretch.transcript.start + edge, stretch.end) for edge in (word.start, word.end)
    )
    return Word(word.text, to_seconds(start), to_seconds(end), round(word.confidence, 3))
