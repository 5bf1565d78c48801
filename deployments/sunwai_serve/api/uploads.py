"""Recordings that come over HTTP. They stay on disk only while they are being heard."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path, PurePosixPath

from pydantic import Field
from starlette.requests import ClientDisconnect
from typing_extensions import TypedDict

from sunwai.call_setup import Channel, Language
from sunwai.errors import InputError
from sunwai.files.recordings import Recording
from sunwai_serve.api.route import Visit
from sunwai_serve.calls.call import LiveCall
from sunwai_serve.calls.inbox import End
from sunwai_serve.errors import Cause, Refusal
from sunwai_serve.protocols.messages import call_setup, fit_metadata
from sunwai_serve.records.filters import LabelFilter

BLOCK_SECONDS = 0.25
LEAD_SECONDS = 20


class UploadQuery(LabelFilter):
    call_id: str | None = None
    language: Language | None = None
    channels: tuple[Channel, ...] = ()
    name: str = Field("recording", max_length=200)
    speed: float = Field(0, ge=0, le=100)


class Upload(TypedDict):
    call_id: str
    seconds: float


@asynccontextmanager
async def received(visit: Visit, name: str) -> AsyncIterator[Recording]:
    """The request's body. An `InputError` about it becomes a `Refusal` that calls it `name`."""
    switchboard, limit = visit.switchboard, visit.switchboard.settings.max_upload_bytes
    too_large = Refusal(Cause.TOO_LARGE, f"a recording may have at most {limit} bytes")
    if int(visit.request.headers.get("content-length", 0)) > limit:
        raise too_large
    if switchboard.uploads.locked():
        raise Refusal(Cause.AT_CAPACITY, "too many uploads are in progress")
    patience = switchboard.settings.idle_timeout_seconds
    async with switchboard.uploads:
        suffix = "".join(filter(str.isalnum, PurePosixPath(name).suffix))[:10]
        with tempfile.NamedTemporaryFile(prefix="sunwai-", suffix=f".{suffix}") as file:
            try:
                pieces = visit.request.stream()
                while piece := await asyncio.wait_for(anext(pieces, b""), patience):
                    if file.tell() + len(piece) > limit:
                        raise too_large
                    file.write(piece)
                file.flush()
            except (TimeoutError, ClientDisconnect):
                raise Refusal(Cause.IDLE_TIMEOUT, "the recording did not arrive whole") from None
            except OSError as error:
                raise Refusal(Cause.STORE_FAILED, f"cannot keep it: {error.strerror}") from None
            try:
                yield await asyncio.to_thread(Recording, Path(file.name))
            except InputError as error:
                raise Refusal(Cause.BAD_AUDIO, str(error).replace(file.name, name)) from None


async def upload_recording(visit: Visit, query: UploadQuery) -> Upload:
    """Run the recording in the body as a call"""
    switchboard = visit.switchboard
    if refusal := switchboard.no_room():
        raise refusal
    async with AsyncExitStack() as holding:
        recording = await holding.enter_async_context(received(visit, query.name))
        if recording.seconds > (longest := switchboard.settings.max_call_seconds):
            raise Refusal(Cause.TOO_LONG, f"a call may last at most {longest:g} s")
        setup = call_setup(
            partials=False,
            encoding="pcm_s16le",
            sample_rate=recording.sample_rate,
            channels=recording.roles(query.channels or None),
            call_id=query.call_id,
            agent_id=query.agent_id,
            language=query.language,
            metadata=fit_metadata(query.whole_metadata),
        )
        call = switchboard.open(setup)
        await anext(aiter(call.outbox), None)
        if call.refusal:
            raise call.refusal
        switchboard.spawn(_play(recording, call, query.speed, holding.pop_all()))
    return Upload(call_id=setup.call_id, seconds=round(recording.seconds, 3))


async def _play(recording: Recording, call: LiveCall, speed: float, file: AsyncExitStack) -> None:
    call.outbox.discard()
    blocks, reason = recording.blocks(BLOCK_SECONDS), Cause.BAD_AUDIO.code
    now = asyncio.get_running_loop().time
    due = now()
    async with file:
        try:
            while call.accepting and (block := await asyncio.to_thread(next, blocks, b"")):
                call.put(block)
                due += call.inbox.seconds_in(len(block)) / speed if speed else 0
                await asyncio.sleep(due - now())
                while call.accepting and call.inbox.audio_seconds > LEAD_SECONDS:  # noqa: ASYNC110
                    await asyncio.sleep(BLOCK_SECONDS)
            reason = "stop"
        except InputError:
            pass  # what came before the damage is kept, and the reason tells of it
        finally:
            call.put(End(reason))
