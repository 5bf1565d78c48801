"""A request's body, within limits of size and pace."""

import asyncio
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request

from sunwai_serve.errors import Cause, Refusal

# Slower than any link that could carry a recording. Without it, a byte a minute would hold a slot.
MIN_BYTES_PER_SECOND = 16 * 2**10


def body_of(request: Request, limit: int, patience: float) -> AsyncIterator[bytes]:
    """Its pieces. Raises `Refusal`: at once if its stated length is too great, else on reading."""
    too_large = Refusal(Cause.TOO_LARGE, f"the body may have at most {limit} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large

    async def pieces() -> AsyncIterator[bytes]:
        stream, now = request.stream(), asyncio.get_running_loop().time
        size, due_size, due_at = 0, 0.0, 0.0
        while True:
            if size >= due_size:
                due_size, due_at = size + MIN_BYTES_PER_SECOND * patience, now() + patience
            try:
                async with asyncio.timeout_at(due_at):
                    piece = await anext(stream, b"")
            except TimeoutError:
                message = f"the body came at under {MIN_BYTES_PER_SECOND // 2**10} KiB a second"
                raise Refusal(Cause.IDLE_TIMEOUT, f"{message} for {patience:g} s") from None
            except ClientDisconnect:
                raise Refusal(Cause.IDLE_TIMEOUT, "the body did not arrive whole") from None
            if not piece:
                return
            if (size := size + len(piece)) > limit:
                raise too_large
            yield piece

    return pieces()
