"""Numbers, amounts and dates as people write them, in English, Hindi and Hinglish.

Only what can mean one number is rewritten. Digits that are read out one by one stay words, and
so does a small number with no unit.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from sunwai.recognition.spelling import ordinal
from sunwai.redaction.numerals import DOUBTFUL, atoms_of, fold
from sunwai.text.lexicon import bare, words_of

MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
    "जनवरी",
    "फरवरी",
    "मार्च",
    "अप्रैल",
    "मई",
    "जून",
    "जुलाई",
    "अगस्त",
    "सितंबर",
    "अक्टूबर",
    "नवंबर",
    "दिसंबर",
]
_CURRENCIES = {
    name: sign
    for sign, names in {
        "$": "dollar dollars डॉलर",
        "€": "euro euros",
        "₹": "rupee rupees rupaye rupay rupaya rupae rupaiye रुपये रुपए रुपया रूपये रूपए",
    }.items()
    for name in names.split()
}
_HUNDREDTHS = words_of("cent cents paise paisa पैसे")
_PERCENT = words_of("percent pratishat प्रतिशत परसेंट")
ORDINALS = {ordinal(day): day for day in range(1, 32)}
# Before a scale, these are numbers; "saadhe" adds a half to the number after it.
_FRACTIONS = {
    "dedh": 1.5,
    "डेढ": 1.5,
    "dhai": 2.5,
    "dhaai": 2.5,
    "ढाई": 2.5,
    "a": 1,
    "do": 2,
    "दो": 2,
}
_SHIFTS = {
    "saadhe": 0.5,
    "sadhe": 0.5,
    "sade": 0.5,
    "साढे": 0.5,
    "sava": 0.25,
    "sawa": 0.25,
    "सवा": 0.25,
}
_NO_NUMBERS = DOUBTFUL - {"teen"} | words_of(
    "ones twos threes fours fives sixes sevens eights nines"
)
_NO_NUMBERS |= words_of(
    "zeros zeroes millions lakhs crores elf mille bees sale sola basi pace null"
)
# "Two or three hundred" is no 2 and 300, and "half a million" no million.
_RANGE_WORDS = words_of("or to and ya se या से")
_PART_WORDS = words_of("half quarter third of aadha आधा")
MAX_PHRASE_WORDS = 24

Span = tuple[int, str]  # so many words, and how they are written together


def written_out(texts: Sequence[str]) -> list[str]:
    found: list[str] = []
    at = 0
    while at < len(texts):
        count, text = number_at(texts, at) or (1, texts[at])
        found.append(text)
        at += count
    return found


def number_at(texts: Sequence[str], at: int) -> Span | None:
    """The number, amount or day that begins at this word, with the mark after it."""
    before, words = phrase_at(texts, at)
    span = _date(words, before) or _quantity(words, before)
    if span is None or not texts[at][:1].isalnum() or _is_part_of_more(texts, at, span[0]):
        return None
    return span[0], span[1] + _mark(texts[at + span[0] - 1])


def phrase_at(texts: Sequence[str], at: int) -> tuple[str, list[str]]:
    """The plain word before this one, and those from it on. Nothing runs on past a mark."""
    words = []
    for text in texts[at : at + MAX_PHRASE_WORDS]:
        words.append(_plain(text))
        if _mark(text):
            break
    return _plain(texts[at - 1]) if at and not _mark(texts[at - 1]) else "", words


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    return fold(bare(text)).replace("-", " ")


def _is_part_of_more(texts: Sequence[str], at: int, count: int) -> bool:
    """Whether a neighbour shares the number's scale or changes its value."""
    before, words = phrase_at(texts, at)
    after = [*words[count:], "", "", ""]
    earlier = phrase_at(texts, at - 1)[0] if before else ""
    has_scale = any(_role(word) == "scale" for word in words[:count])
    if before in _PART_WORDS and words[0] == "a" and (before != "of" or earlier in _PART_WORDS):
        return True
    if before in _RANGE_WORDS and _role(earlier) == "value" and has_scale:
        return True
    if after[0] in _RANGE_WORDS and not has_scale and words[count - 1] not in _CURRENCIES:
        other = after[1 : 1 + _number(after[1:])[0]]
        if any(_role(word) == "scale" for word in other):
            return True
    has_cents = words[count - 1] in _CURRENCIES and _role(after[0]) == "value"
    return has_cents or after[:3] == ["and", "a", "half"]


def _role(word: str) -> str:
    return (_atom(word) or ("", 0))[0]


def _mark(text: str) -> str:
    return text[len(text.rstrip(".,;:?!।\"'”’)")) :]


def _date(words: Sequence[str], before: str) -> tuple[int, str] | None:
    for size in (2, 1):
        if (day := ORDINALS.get(" ".join(words[:size]))) and len(words) >= size:
            following = words[size : size + 2]
            of_month = len(following) == 2 and following[0] == "of" and following[1] in MONTHS
            if of_month or (before in MONTHS and before not in ("may", "march")) or day > 20:
                suffix = (
                    "th" if day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
                )
                is_time = words[size - 1].endswith("second") and not (of_month or before in MONTHS)
                return None if is_time else (size, f"{day}{suffix}")
    return None


def _quantity(words: Sequence[str], before: str) -> tuple[int, str] | None:
    count, value = _number(words)
    following = words[count] if count < len(words) else ""
    if (
        not count
        or _atom(before)
        or _atom(following)
        or before in ("oh", "double", "triple", "point")
    ):
        return None
    spelled = " ".join(words[:count])
    indian = (
        bool(re.search("lakh|laakh|crore|karo|[^ -~]", spelled))
        or _CURRENCIES.get(following) == "₹"
    )
    text = _grouped(value, indian)
    if following in _CURRENCIES:
        at = count + 1 + (words[count + 1 : count + 2] == ["and"])
        more, cents = _number(words[at:])
        if more and cents < 100 and not _HUNDREDTHS.isdisjoint(words[at + more : at + more + 1]):
            return at + more + 1, f"{_CURRENCIES[following]}{text}.{cents:02}"
        return count + 1, _CURRENCIES[following] + text
    if following in _PERCENT:
        return count + 1, f"{text}%"
    is_day = following in MONTHS and following not in ("may", "march") and value <= 31
    is_plain = value > 10 and (" " in spelled or value < 100) and following not in ("point", "oh")
    is_ordinal = following in ORDINALS and following != "second"
    return (
        (count, text)
        if (is_day or is_plain) and not is_ordinal and not spelled.isdecimal()
        else None
    )


def _number(words: Sequence[str]) -> tuple[int, int]:
    """How many of the words make one well-formed number, and its value."""
    total, group, room, largest, shift = 0.0, 0.0, 100, 10**8, 0.0
    count = 0
    parts = [(at, part) for at, word in enumerate(words) for part in word.split() or [""]]
    for (at, part), (later, following) in zip(parts, [*parts[1:], (-1, "")], strict=False):
        role, value = _atom(part) or ("", 0)
        next_role = _role(following)
        if (
            not group
            and part in _FRACTIONS
            and (next_role == "scale" or following in _CURRENCIES)
            and (part != "a" or next_role)
        ):
            group, room = _FRACTIONS[part], 0
            if next_role:
                continue
        elif part in _SHIFTS and not group and next_role == "value":
            shift = _SHIFTS[part]
            continue
        elif part == "and" and room == 100 and total + group >= 100 and next_role == "value":
            continue
        elif role == "value" and 0 < value < room:
            # Only English tens take ones after them: "bees paanch" is two numbers.
            group, room, shift = group + value + shift, 10 * part.endswith("ty"), 0
        elif role == "scale" and value == 100 and 0 < group < 100:
            group, room = group * 100, 100
        elif role == "scale" and 100 < value < largest and group:
            total, group, room, largest = total + group * value, 0, 100, value
        else:
            break
        if later != at:
            count = at + 1
        elif not _atom(following):
            return 0, 0
    whole = total + group
    return (count, int(whole)) if whole == int(whole) and not shift else (0, 0)


def _atom(word: str) -> tuple[str, int] | None:
    atoms = atoms_of(word.split()[:1])
    if len(atoms) != 1 or word in _NO_NUMBERS:
        return None
    return atoms[0].role, int(atoms[0].digits[:18])


def _grouped(value: int, indian: bool) -> str:
    if value < 10_000:
        return str(value)
    return re.sub(r"(?<=\d)(?=(\d\d)*\d{3}$)", ",", str(value)) if indian else f"{value:,}"
