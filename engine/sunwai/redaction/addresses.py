"""Postal addresses: what has the shape of one, and what is said where one is due."""

from collections.abc import Iterator

from sunwai.redaction import vocabulary as words
from sunwai.redaction.phrases import NOTHING, SPELLING_LINKS, Phrase, phrases
from sunwai.redaction.places import DIRECTIONS, NEAR, NUMBER, OPENERS, PLACES, STREETS, has_shape
from sunwai.redaction.tokens import keys_of
from sunwai.redaction.turn import Found, Turn

KIND = "address"
MAX_GAP = 5  # of small words between two parts of an address
_LINKS = NEAR | NUMBER | OPENERS | SPELLING_LINKS - {"at"}
_LINKS |= words.words_of("in of the on off slash bar by ke ka ki के का")
_SIGNS = PLACES | NEAR
_PEOPLE = words.words_of("he she his her my your you we i unka uska")


def find_addresses(turn: Turn) -> Iterator[Found]:
    is_due, last = turn.is_asked(KIND), NOTHING
    if turn.start and turn.tokens[turn.start - 1].masked == KIND:
        last = range(turn.start)
    for phrase in phrases(turn, _LINKS):
        if phrase.is_person or not (phrase.marked or phrase.keys & _SIGNS or turn.is_about(KIND)):
            continue
        if any(has_shape(turn, at) for at in phrase.span) or _is_a_list_of_places(phrase):
            secret = _with_shape(phrase, is_due)
            is_due = False  # the answer has come
        elif is_due or _is_stated(phrase):
            secret = _owed(phrase, is_due)
        else:
            secret = _added(phrase, last)
        if secret:
            last = secret
            yield Found(secret, KIND)


def _is_a_list_of_places(phrase: Phrase) -> bool:
    """Such as "Tower C, 1104, Palm Greens". Where a place was spoken of, less is enough."""
    own = phrase.own
    names = sum((token.rare or token.capital) and not token.letter for token in own)
    commas = sum(token.ends_clause for token in own[:-1])
    is_about, is_placed = phrase.turn.is_about(KIND), bool(phrase.keys & (_SIGNS | DIRECTIONS))
    if not names or not any(token.certain for token in own):
        return is_placed and names > 1 and commas > (not is_about)
    is_numbered = any(token.certain for token in own[:2])
    # "12 The Larches, Horsham"
    is_listed = is_numbered and not own[-1].certain and commas > 0 and names > 1
    if is_listed and not own[0].ends_clause and len(phrase.turn.digits(phrase.span[:3])) < 4:
        return True
    signs = (
        is_about,
        is_placed,
        commas > 1,
        is_listed,
        is_numbered and bool(keys_of(own[1:5]) & DIRECTIONS),
    )
    return sum(signs) > 1


def _with_shape(phrase: Phrase, is_due: bool) -> range:
    """Without capitals, nothing shows where the names of places end."""
    core = _core(phrase)
    if is_due and (phrase.is_introduced or not phrase.turn.is_cased):
        core = range(min(core.start, phrase.span.start), core.stop)
    is_open = phrase.is_answer or not phrase.turn.is_cased
    return range(core.start, phrase.span.stop) if is_open else core


def _owed(phrase: Phrase, is_due: bool) -> range:
    """What answers a request for an address, unless it is a count or plain talk."""
    turn, core = phrase.turn, _core(phrase)
    if not phrase.marked:
        is_named = phrase.is_answer and keys_of(phrase.own[1:]) & PLACES
        return phrase.span if is_named or turn.continues(KIND, phrase.span) else NOTHING
    marked = turn.own(core)
    if all(token.certain for token in marked):
        counts = len(phrase.span) == 2 and len(core) == 1
        return phrase.span if phrase.is_answer and not counts else NOTHING
    if len(marked) == 1 and marked[0].letter:
        return NOTHING
    has_sign = phrase.keys & PLACES or any(token.certain for token in marked)
    if phrase.is_answer and (has_sign or phrase.opens_turn or not is_due):
        return range(min(core.start, phrase.span.start), phrase.span.stop)
    return core if has_sign else NOTHING


def _added(phrase: Phrase, last: range) -> range:
    """What carries on an address, puts one right, or may begin one where the speech was cut."""
    turn, span = phrase.turn, phrase.span
    if turn.continues(KIND, span):
        return span
    if not phrase.marked:
        return NOTHING
    first, final = turn.tokens[phrase.marked[0]], turn.tokens[phrase.marked[-1]]
    is_cut = turn.is_cut and span.stop == len(turn.tokens) and len(phrase.marked) < 5
    if (
        is_cut and first.certain and not first.is_day and (final.rare or final.capital)
    ):  # "14 Cowper"
        return phrase.marked
    if _follows(phrase, last):
        is_placed = phrase.keys & NEAR or keys_of(phrase.before(2)) & (NEAR | {"in"})
        is_spelled = sum(token.letter for token in phrase.own) > 1
        return span if phrase.is_answer else _core(phrase) if is_placed or is_spelled else NOTHING
    topic = turn.context.topic(KIND)
    if topic is None or topic.stage != "given" or not phrase.opens_turn:
        return NOTHING
    if all(token.certain for token in phrase.own):
        return span if phrase.is_most_of_turn and _is_dictated(phrase) else NOTHING
    is_proper = any(token.rare or token.capital or token.is_letter for token in phrase.own)
    goes_on = topic.speaker == turn.speaker and is_proper
    return phrase.likely if goes_on and (phrase.is_answer or phrase.keys & NEAR) else NOTHING


def _follows(phrase: Phrase, last: range) -> bool:
    """Whether only a few small words stand between an address and this phrase."""
    if not last or phrase.span.start - last.stop > MAX_GAP:
        return False
    between = phrase.turn.own(range(last.stop, phrase.span.start))
    if between and phrase.turn.tokens[last.stop - 1].ends_sentence:
        return False
    return all(token.common and token.key not in _PEOPLE and not token.cue for token in between)


def _is_dictated(phrase: Phrase) -> bool:
    """As a house number or a postcode is, and an amount is not."""
    if any(atom.role == "scale" for token in phrase.own for atom in token.atoms):
        return False
    return len(phrase.own) > 3 or (
        phrase.own[0].text[:3].isdecimal() and len(phrase.own[0].key) > 2
    )


def _is_stated(phrase: Phrase) -> bool:
    """As in "my new address is X" and "I live at X"."""
    earlier = phrase.earlier(8)
    lead = next((token for token in earlier if token.named or not token.common), None)
    if lead is None or lead.named != KIND:
        return False
    is_denied = keys_of([*earlier, *phrase.after(2)]) & words.NEGATIONS
    return not is_denied and (lead is not earlier[0] or phrase.own[0].stands_out)


def _core(phrase: Phrase) -> range:
    """Without the talk at its ends."""
    turn, marked = phrase.turn, phrase.marked
    places = [at for at in phrase.span if turn.tokens[at].key in _SIGNS or at in marked]
    if not places:
        return phrase.span
    start, stop = min(places), max(places) + 1
    if turn.tokens[start].key in STREETS | NEAR:  # its name comes first
        start = max(phrase.span.start, start - 2)
    for token in turn.before(start, 3):
        is_initial = token.letter and not token.carries
        if not (token.key in OPENERS or token.key in _SIGNS or is_initial or token.text == "The"):
            break
        start -= 1
    return range(start, stop)
