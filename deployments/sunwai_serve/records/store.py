"""Calls and their events, in SQLite or PostgreSQL."""

import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import SQLAlchemyError

from sunwai.config import Config
from sunwai.events import AlertState, CallStarted, StoredEvent
from sunwai.settings.webhooks import WebhookSettings
from sunwai_serve.access.callers import RETENTION, Caller
from sunwai_serve.errors import StoreError
from sunwai_serve.records import audit, custody, history, migrations, replay, times
from sunwai_serve.records.alerts import get_alert
from sunwai_serve.records.custody import Handover, Hold
from sunwai_serve.records.database import Database
from sunwai_serve.records.journal import Journal
from sunwai_serve.records.postgresql import Postgresql
from sunwai_serve.records.sqlite import Sqlite
from sunwai_serve.records.tables import calls, registry
from sunwai_serve.records.views import Record, StoredAlert, WholeCall

__all__ = ["Contact", "Record", "Store"]

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Contact:
    """Where an ingress takes forwarded sides, and the key that it asks for."""

    url: str
    key: str = field(repr=False)


class Store:
    """One ingress's hold on the database. Several can share one.

    Every method blocks, may be called from any thread, and raises `StoreError` if the database
    fails. Without a `url`, the database is SQLite in the home.
    """

    def __init__(
        self,
        home: Path,
        url: str | None = None,
        webhooks: Mapping[str, WebhookSettings] | None = None,
        grace_seconds: float = 0,
    ) -> None:
        self._owner = uuid.uuid4().hex
        self._webhooks = webhooks or {}
        self._grace_seconds = grace_seconds
        self._write_lock = threading.Lock()
        self._database: Database = (
            Postgresql(url, self._owner) if url else Sqlite(home, self._owner)
        )
        self.name = self._database.name
        self.relay_address = self._database.relay_address
        try:
            with self._reporting():
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.write(migrations.upgrade, self._database.name)
        except StoreError:
            self.close()
            raise

    @classmethod
    def of(cls, config: Config) -> Self:
        url = config.store.url
        address = url.get_secret_value() if url else None
        return cls(config.home, address, config.webhooks, config.service.reconnect_seconds)

    def close(self) -> None:
        with self._write_lock:
            self._database.close()

    def read(
        self,
        query: Callable[Concatenate[Connection, Arguments], Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer:
        """Run a query of this package on one snapshot. No reader holds up a call."""
        with self._reporting(), self._database.readers.begin() as db:
            return query(db, *arguments, **options)

    def write(
        self,
        change: Callable[Concatenate[Connection, Arguments], Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer:
        """Make a change in one transaction. It must be brief, since every call waits for it."""
        with self._writing() as db:
            return change(db, *arguments, **options)

    def append(self, events: Sequence[StoredEvent], at: datetime | None = None) -> list[Record]:
        """Commit all the events or none, and return them with the `seq` and `cursor` they got.

        Only a `summary` or an `alert.updated` can follow `call.ended`. `at` stands in for the
        present time.

        Raises:
            Refusal: a `call.started` names a call that exists, or another event one that does not.
        """
        with self._writing() as db:
            return self._journal(db, at).append(events)

    def record(
        self, hold: Hold, events: Sequence[StoredEvent], bookmark: Record | None
    ) -> list[Record] | None:
        """A live pipeline's `append`, with its place. None if this write is stored already.

        Raises:
            Refusal: the call's name is taken, or another pipeline has the call now.
        """
        with self._writing() as db:
            starts = bool(events) and isinstance(events[0], CallStarted)
            if not starts and not custody.check(db, hold):
                return None
            records = self._journal(db).append(events)
            if bookmark:
                custody.keep_bookmark(db, hold.call_id, bookmark)
            return records

    def take_over(self, call_id: str, audio: Record) -> Handover:
        return self.write(custody.take_over, call_id, self._owner, audio)

    def end_call(self, hold: Hold, reason: str) -> list[Record]:
        """End a call whose pipeline cannot do so. Gives the `call.ended`, if it is still ours."""
        with self._writing() as db:
            return self._journal(db).end(hold.call_id, reason) if custody.is_held(db, hold) else []

    def judge(
        self, call_id: str, alert_id: int, state: AlertState, caller: Caller
    ) -> tuple[StoredAlert, list[Record]]:
        """Returns the alert, and the `alert.updated` if its state changed. Raises `Refusal`."""
        with self._writing() as db:
            records = self._journal(db).judge(call_id, alert_id, state)
            audit.record(db, caller, "judge", [call_id])
            return get_alert(db, call_id, alert_id), records

    def delete_call(self, call_id: str, caller: Caller) -> None:
        """Raises `Refusal` if the call is missing or live."""
        with self._writing() as db:
            self._journal(db).delete(call_id)
            audit.record(db, caller, "delete", [call_id])

    def delete_oldest(self, ended_before: int) -> bool:
        """Delete one call that ended before that time. False if there is none."""
        old = select(calls.c.call_id).where(
            calls.c.started_at < ended_before, calls.c.ended_at < ended_before
        )
        with self._writing() as db:
            if call_id := db.scalar(old.order_by(calls.c.started_at).limit(1)):
                self._journal(db).delete(call_id)
                audit.record(db, RETENTION, "delete", [call_id])
            return bool(call_id)

    def claim(self, call_id: str, contact: Contact) -> Contact:
        """The contact of the living ingress that claimed the call first, which may be this one."""
        with self._writing() as db:
            self._end_stranded(db)
            entry = select(registry.c.url, registry.c.key).where(registry.c.call_id == call_id)
            if found := db.execute(entry).first():
                return Contact(*found)
            db.execute(insert(registry).values((call_id, self._owner, contact.url, contact.key)))
            return contact

    def release(self, call_id: str) -> None:
        with self._writing() as db:
            db.execute(delete(registry).where(registry.c.call_id == call_id))

    def end_stranded_calls(self) -> list[Record]:
        """End the calls, and drop the claims, of every ingress that has died."""
        return self.write(self._end_stranded)

    def check_room(self) -> None:
        with self._reporting():
            self._database.check_room()

    def latest(self, call_id: str | None) -> int:
        """The call's newest `seq`, or with no call the newest `cursor`."""
        return self.read(replay.latest, call_id)

    def get_call(self, call_id: str) -> WholeCall | None:
        return self.read(history.get_call, call_id)

    def _end_stranded(self, db: Connection) -> list[Record]:
        def has_died(owner: str) -> bool:
            return owner != self._owner and self._database.has_died(db, owner)

        waits = (round(1000 * wait) for wait in (self._database.doubt_seconds, self._grace_seconds))
        overdue = custody.stranded(db, has_died, times.now(), *waits)
        return [end for call_id in overdue for end in self._journal(db).end(call_id, "interrupted")]

    def _journal(self, db: Connection, at: datetime | None = None) -> Journal:
        now = times.from_datetime(at) if at else times.now()
        return Journal(db, self._owner, self._webhooks, now)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._reporting(), self._write_lock, self._database.writer.begin() as db:
            yield db

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            # The lines after the first can quote a row, and so what a caller said.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"cannot use {self._database.name}: {cause}") from None
