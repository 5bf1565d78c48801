"""A deleted call's words must leave every file of the home."""

import random
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import text

from sunwai.events import CallEnded
from sunwai_serve.access.callers import LOCAL
from sunwai_serve.calls import housekeeping
from sunwai_serve.records import audit, history, times
from sunwai_serve.records.filters import AuditFilter, CallPageFilter
from sunwai_serve.records.store import Store
from tests.service.scripted import started, utterance
from tests.service.wire import START, STOP, eventually

FILLING = ["a", "the", "card", "lost", "refund", "please", "my"]


def marks_in(home):
    """The search index keeps only the end of a word that starts like the one before it."""
    content = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    return {int(number) for number in re.findall(rb"qz(\d+)zq", content)}


def store_interleaved_calls(store, count, chance):
    live, begun, events = [], 0, []
    while begun < count or live:
        if len(live) < 12 and begun < count:
            events.append(started(str(begun)))
            live.append(begun)
            begun += 1
        call = chance.choice(live)
        words = chance.choices(FILLING, k=chance.randrange(1, 25))
        events.append(utterance(str(call), 0, " ".join([f"{call}qz{call}zq", *words])))
        if chance.random() < 0.04:
            live.remove(call)
            store.append([*events, CallEnded(call_id=str(call), reason="stop")])
            events = []


def test_deleted_words_are_erased_and_the_other_calls_stay_whole(tmp_path):
    chance = random.Random(1)
    with closing(Store(tmp_path)) as store:
        store_interleaved_calls(store, 150, chance)
        kept = set(range(150))
        for _ in range(2):
            for number in chance.sample(sorted(kept), 50):
                store.delete_call(str(number), LOCAL)
                kept.remove(number)
            before = [store.get_call(str(number)) for number in kept]
            store.erase_deleted()
            assert marks_in(tmp_path) == kept
        assert store.read(lambda db: db.scalar(text("PRAGMA integrity_check"))) == "ok"
        assert [store.get_call(str(number)) for number in kept] == before
        for number in kept:
            page = store.read(history.list_calls, CallPageFilter(q=f"{number}qz{number}zq"))
            assert [call["call_id"] for call in page["calls"]] == [str(number)]


def test_erasing_waits_for_a_backup_and_outlasts_a_restart(tmp_path):
    with closing(sqlite3.connect(tmp_path / "calls.sqlite", isolation_level=None)) as backup:
        with closing(Store(tmp_path)) as store:
            store_interleaved_calls(store, 2, random.Random(1))
            backup.execute("BEGIN").execute("SELECT * FROM calls").fetchall()
            store.delete_call("0", LOCAL)
            store.erase_deleted()
        assert backup.execute("SELECT count(*) FROM calls").fetchone() == (2,)
        backup.rollback()
        with closing(Store(tmp_path)) as store:
            store.erase_deleted()
            assert marks_in(tmp_path) == {1}


@pytest.mark.parametrize("by", ["request", "retention"])
async def test_the_service_erases_by_itself(ingress, tmp_path, monkeypatch, by):
    monkeypatch.setattr(housekeeping, "OFTEN_SECONDS", 0.02)
    monkeypatch.setattr(housekeeping, "SELDOM_SECONDS", 0.05)
    monkeypatch.setattr(housekeeping, "RESTS_PER_ERASURE", 0)
    service = await ingress(None, {"store": {"retention_days": 1}})
    await service.exchange(START | {"call_id": "kept"}, b"qz1zq.", STOP)
    if by == "request":
        await service.exchange(START | {"call_id": "a", "metadata": {"x": "qz2zq"}}, b"qz3zq", STOP)
        assert marks_in(tmp_path) == {1, 2, 3}
        await service.request("DELETE", "/v1/calls/a")
    else:
        said = [started("a"), utterance("a", 0, "qz2zq"), CallEnded(call_id="a", reason="stop")]
        await service.switchboard.append(said, datetime(2026, 1, 1, tzinfo=UTC))
    await eventually(lambda: marks_in(tmp_path) == {1})


async def test_old_entries_leave_the_audit_record(ingress, store, store_url, monkeypatch):
    for days in (366, 364):
        then = times.now() - days * times.DAY
        with monkeypatch.context() as patch:
            patch.setattr(times, "now", lambda then=then: then)
            store.write(audit.record, LOCAL, "read", [str(days)])
    await ingress(None, {"store": {"url": store_url}})

    def subjects():
        return [entry["subjects"] for entry in store.read(audit.entries, AuditFilter())["entries"]]

    await eventually(lambda: subjects() == [["364"]])
