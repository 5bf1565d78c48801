import pytest

from sunwai.text.figures import figure_spans


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("it was two hundred and fifty dollars", "it was $250"),
        ("you charged me forty nine dollars and ninety nine cents", "you charged me $49.99"),
        ("twenty five percent off", "25% off"),
        ("three point five percent", "3.5%"),
        ("for thirty days", "for 30 days"),
        ("on march twenty third", "on march 23rd"),
        ("at ten thirty a m", "at 10:30 AM"),
        ("at nine oh five p m", "at 9:05 PM"),
        ("since nineteen ninety nine", "since 1999"),
        ("a twenty nineteen model", "a 2019 model"),
        ("it ends in four oh double two", "it ends in 4022"),
    ],
)
def test_a_number_with_one_meaning_is_written_in_figures(said, written):
    spans = figure_spans(said.split())
    assert " ".join(text for _, text in spans) == written
    assert sum(count for count, _ in spans) == len(said.split())


@pytest.mark.parametrize(
    "said",
    [
        "which one do you want",
        "one second please",
        "two or three days",
        "it is ten thirty",
        "that costs nineteen ninety nine",
        "half a million",
        "two three days",
        "oh one more thing",
        "i am one of two",
    ],
)
def test_any_other_stays_in_words(said):
    assert " ".join(text for _, text in figure_spans(said.split())) == said
