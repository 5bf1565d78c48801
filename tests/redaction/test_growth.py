"""Work is counted in function calls, which do not depend on the machine."""

import sys

import pytest

from benchmarks.redaction_growth import PATHS, inputs


def calls_made(path, text):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        path(text)
    finally:
        sys.setprofile(before)
    return count


@pytest.mark.parametrize("name", ["utterance", "partial", "metadata keys"])
def test_twice_the_input_is_about_twice_the_work(name):
    path = PATHS[name]
    path("warm up 1")
    pairs = zip(inputs(400), inputs(800), strict=True)
    growth = {long[-30:]: calls_made(path, long) / calls_made(path, short) for short, long in pairs}
    assert {text: factor for text, factor in growth.items() if factor > 2.5} == {}
