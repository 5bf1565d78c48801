"""Cutting a stretch's words into phrases, each short enough to have only one speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sunwai.clock import SAMPLE_RATE, to_samples
from sunwai.recognition.words import TimedWord
from sunwai.speakers.wording import agent_log_odds, is_back_channel

MAX_PHRASE_SECONDS = 1.2
CLEAR_BREAK_SECONDS = 0.25
SENTENCE_ENDS = (".", "?", "!", "।")
# A recogniser's punctuation counts as this much more pause.
PUNCTUATION_SECONDS = dict.fromkeys(SENTENCE_ENDS, CLEAR_BREAK_SECONDS) | {",": 0.08}
# Of two like pauses, cut at the one nearer the middle: longer phrases embed better.
MIDDLE_PREFERENCE_SECONDS = 0.15
# A recogniser's word times miss the edges of words.
MARGIN = to_samples(0.06)

# The log-odds that the speaker changes: in running speech, and after a long break.
RUNNING_LOG_ODDS, BREAK_LOG_ODDS = -3.5, -0.3
LONG_BREAK_SECONDS = 0.6
# A question is answered by the other side, and a back-channel comes from the listener.
QUESTION_LOG_ODDS = 1.0
BACK_CHANNEL_LOG_ODDS = 1.5


@dataclass(frozen=True)
class Phrase:
    """`window` is the audio that holds the words. The log-odds come from words and pauses alone."""

    words: tuple[TimedWord, ...]
    window: tuple[int, int]
    change_log_odds: float
    agent_log_odds: float

    @property
    def seconds(self) -> float:
        return (self.window[1] - self.window[0]) / SAMPLE_RATE


def cut_phrases(
    words: Sequence[TimedWord], samples: int, last_word: str = "", last_end: int | None = None
) -> list[Phrase]:
    """Cover the words, one or more, in audio `samples` long. `last_word` was said before them.

    If they go on from it after a cut, `last_end` is when it ended.
    """
    opening = LONG_BREAK_SECONDS
    if last_end is not None:
        opening = _break_seconds(TimedWord(last_word, last_end, last_end, 1.0), words[0])
    breaks = [opening, *(_break_seconds(*pair) for pair in pairwise(words))]
    texts = [word.text for word in words]
    leanings = _leanings(texts)
    phrases = []
    for first, stop in _split(words, breaks, 0, len(words)):
        start = min(max(words[first].start - MARGIN, 0), samples - 1)
        end = max(min(words[stop - 1].end + MARGIN, samples), start + 1)
        pause = min(breaks[first] / LONG_BREAK_SECONDS, 1)
        change = RUNNING_LOG_ODDS + pause * (BREAK_LOG_ODDS - RUNNING_LOG_ODDS)
        change += QUESTION_LOG_ODDS * (texts[first - 1] if first else last_word).endswith("?")
        change += BACK_CHANNEL_LOG_ODDS * is_back_channel(" ".join(texts[first:stop]))
        leaning = sum(leanings[first:stop])
        phrases.append(Phrase(tuple(words[first:stop]), (start, end), change, leaning))
    return phrases


def _leanings(texts: Sequence[str]) -> list[float]:
    """Each word's share of what its sentence says about the speaker's role."""
    ends = [at for at, text in enumerate(texts[:-1], 1) if text.endswith(SENTENCE_ENDS)]
    shares: list[float] = []
    for first, stop in pairwise([0, *ends, len(texts)]):
        shares += [agent_log_odds(" ".join(texts[first:stop])) / (stop - first)] * (stop - first)
    return shares


def _break_seconds(before: TimedWord, after: TimedWord) -> float:
    pause = max(after.start - before.end, 0) / SAMPLE_RATE
    return pause + PUNCTUATION_SECONDS.get(before.text[-1:], 0)


def _split(
    words: Sequence[TimedWord], breaks: Sequence[float], first: int, stop: int
) -> list[tuple[int, int]]:
    start, end = words[first].start, words[stop - 1].end
    inner = range(first + 1, stop)
    clear = [index for index in inner if breaks[index] >= CLEAR_BREAK_SECONDS]

    def merit(index: int) -> float:
        off_centre = abs(words[index].start + words[index - 1].end - start - end) / (end - start)
        return breaks[index] - MIDDLE_PREFERENCE_SECONDS * off_centre

    if clear:
        cuts = clear
    elif inner and end - start > to_samples(MAX_PHRASE_SECONDS):
        cuts = [max(inner, key=merit)]
    else:
        return [(first, stop)]
    parts = pairwise([first, *cuts, stop])
    return [span for part in parts for span in _split(words, breaks, *part)]
