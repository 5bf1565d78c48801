import pytest

from sunwai.errors import InputError
from sunwai.files.transcripts import TranscriptRow, is_transcript, read_transcript

ROWS = [
    TranscriptRow("agent", "Hello, café", "7", 0.5, 2),
    TranscriptRow("customer", 'It says "no"', "7", 75.25, None),
]
PLAIN = (
    'call_id,speaker,start,end,text\n7,agent,0.5,2,"Hello, café"\n'
    '7,customer,75.25,,"It says ""no"""\n'
)
JSON_LINES = (
    '{"speaker": "agent", "text": "Hello, café", "call_id": 7, "start": 0.5, "end": 2}\n\n'
    '{"Speaker": "customer", "text": "It says \\"no\\"", "call_id": "7", "start": "75.25", '
    '"end": NaN, "mood": {}}'
)


def read(tmp_path, content, name="call.csv"):
    (tmp_path / name).write_bytes(content.encode())
    return read_transcript(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",,\n,,,,\n\n"),
        "Calls of March,,\n\n" + PLAIN.replace("call_id,speaker", '"Call ID", Speaker '),
        PLAIN.replace("0.5", "5E-01").replace("75.25,", "0:01:15.250,NA"),
        "Speaker;Text;Call-Id;Start;End\nAgent;Hello, café;7;0,5;2\n"
        'CUSTOMER;It says "no";7;1:15,25',
        "speaker\ttext\tcall_id\tstart\tend\nagent\tHello, café\t7\t.5\t2\n"
        'customer\tIt says "no"\t7\t75.25',
    ],
    ids=["plain", "windows", "mac", "empty cells", "title", "times", "semicolons", "tabs"],
)
def test_tables_as_they_are_saved(tmp_path, content):
    assert read(tmp_path, content) == ROWS


@pytest.mark.parametrize("name", ["call.jsonl", "call.txt"])
def test_json_lines(tmp_path, name):
    assert read(tmp_path, "\ufeff" + JSON_LINES, name) == ROWS


def test_a_row_without_words_is_still_a_row(tmp_path):
    rows = read(tmp_path, "speaker,text,language\nunknown,,HI-EN\n")
    assert rows == [TranscriptRow("unknown", "", language="hi-en")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        ("speaker,text\n", "no rows"),
        ("who,said\nagent,Hi\n", "line 1: expected a header"),
        ("speaker,text,text\n", "line 1: two columns are named text"),
        ('Title\nspeaker,text\nagent,"two\nlines"\n\n,Hi\n', "line 6: speaker is missing"),
        ("speaker,text\nagent,Hello, there\n", "line 2: more cells than columns"),
        ('speaker,text\nagent,"Hello\ncustomer,Hi\n', "line 2: a quotation mark"),
        ("speaker,text,start\nagent,Hi,-1\n", "line 2: start is '-1'"),
        ("speaker,text,start,end\nagent,Hi,5,4\n", r"line 2: end \(4\) is before start"),
        ('{"speaker": "agent", "text": "Hi"}\n{"speaker": "ag', "line 2: expected one whole JSON"),
        ('{"speaker": "agent"}', "line 1: text is missing"),
        ('{"speaker": "agent", "text": ["Hi"]}', "line 1: text is .* not text"),
    ],
)
def test_a_bad_file_names_its_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"call\.csv.*{cause}"):
        read(tmp_path, content)


def test_another_encoding_is_refused(tmp_path):
    (tmp_path / "call.csv").write_bytes(PLAIN.encode("utf-16"))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_transcript(tmp_path / "call.csv")


def test_transcripts_are_known_by_their_names():
    assert [is_transcript(name) for name in ("a.CSV", "a.jsonl", "a.wav")] == [True, True, False]
