"""Carries partials, who wants them, and word of new events, among ingresses on one PostgreSQL."""

import asyncio
import json
import logging
import uuid
from collections.abc import Callable
from typing import NoReturn

import psycopg

from sunwai_serve.records.audience import Interest
from sunwai_serve.records.filters import Labels
from sunwai_serve.records.views import Record

logger = logging.getLogger(__name__)

EVENTS, INTERESTS = "sunwai", "sunwai_interests"  # channels
MAX_NOTICE_BYTES = 7900
MAX_WAITING = 2000
RETRY_SECONDS = 1


class Relay:
    """It may lose a notice: a partial is soon replaced, and the feed also polls the store."""

    def __init__(
        self,
        address: str,
        hear: Callable[[Record, Labels | None], None],
        hear_interest: Callable[[Interest], None],
    ) -> None:
        self._address, self._hear, self._hear_interest = address, hear, hear_interest
        self._name = uuid.uuid4().hex
        self._waiting: asyncio.Queue[tuple[str, str]] = asyncio.Queue(MAX_WAITING)

    def tell(self, event: Record, labels: Labels | None) -> None:
        if "seq" in event:
            event, labels = {"type": event["type"], "call_id": event["call_id"]}, None
        self._post(EVENTS, event, labels)

    def ask_for(self, interest: Interest) -> None:
        self._post(INTERESTS, *interest)

    def _post(self, channel: str, *parts: object) -> None:
        notice = json.dumps([self._name, *parts], ensure_ascii=False)
        if len(notice.encode()) <= MAX_NOTICE_BYTES and not self._waiting.full():
            self._waiting.put_nowait((channel, notice))

    async def run(self) -> NoReturn:
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send())
                    tasks.create_task(self._listen())
            except* psycopg.Error:
                logger.debug("the relay has lost the database")
            await asyncio.sleep(RETRY_SECONDS)

    async def _send(self) -> NoReturn:
        async with await psycopg.AsyncConnection.connect(self._address, autocommit=True) as db:
            await db.execute("SET synchronous_commit = off")
            while True:
                notices = [await self._waiting.get()]
                notices += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
                await db.execute(
                    "SELECT pg_notify(unnest(%s::text[]), unnest(%s::text[]))",
                    [list(column) for column in zip(*notices, strict=True)],
                )

    async def _listen(self) -> None:
        async with await psycopg.AsyncConnection.connect(self._address, autocommit=True) as db:
            await db.execute(f"LISTEN {EVENTS}; LISTEN {INTERESTS}")
            async for notice in db.notifies():
                sender, subject, labels = json.loads(notice.payload)
                if sender != self._name and notice.channel == INTERESTS:
                    self._hear_interest((subject, tuple((key, value) for key, value in labels)))
                elif sender != self._name:
                    self._hear(subject, labels)
