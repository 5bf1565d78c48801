"""Kill each part of the service in mid-call: `python -m benchmarks.faults [PART...]`."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.playing import FRAME_SECONDS, excerpt, setup_of
from benchmarks.postgresql import Postgresql, running_postgresql
from benchmarks.service_cost import ServiceProcesses
from sunwai import load_config
from sunwai.files.recordings import Recording
from sunwai_serve.demo.call import demo_recording
from sunwai_serve.playback import Playback
from sunwai_serve.ports import HOST, listen
from sunwai_serve.wire import WireEvent

REPLICAS = ("acoustic", "speaker", "text", "ingress")
PARTS = (*REPLICAS, "postgresql", "service")
CALL_SECONDS = 14
PATIENCE_SECONDS = 240
# Shedding would change words on purpose, and a lost call must wait out a slow restart.
SETTINGS = {
    "SUNWAI_SECOND_PASS__MULTILINGUAL_MODEL": "null",
    "SUNWAI_SERVICE__SHED": "false",
    "SUNWAI_SERVICE__RECONNECT_SECONDS": str(PATIENCE_SECONDS),
}


def free_port() -> int:
    with listen(0) as probe:
        return int(probe.getsockname()[1])


def wait_until_ready(address: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if httpx.get(f"{address}/readyz", trust_env=False).is_success:
                return
        time.sleep(0.3)
    raise TimeoutError(f"{address} is not ready")


async def disturbed_call(
    address: str, recording: Recording, at_seconds: float, disturb: Callable[[Playback], object]
) -> list[WireEvent]:
    """The stored events that a reconnecting client gets. It sends at twice real time."""
    frames = recording.blocks(FRAME_SECONDS)
    playback = Playback(
        address, setup_of(recording), frames, speed=2, reconnect_seconds=PATIENCE_SECONDS
    )

    async def strike() -> None:
        await asyncio.sleep(at_seconds / 2)
        await asyncio.to_thread(disturb, playback)

    async def hear() -> list[WireEvent]:
        return [event async for event in playback.events() if "seq" in event]

    return (await asyncio.gather(strike(), hear()))[1]


def verdict(address: str, received: list[WireEvent], undisturbed: list[WireEvent]) -> str:
    def words(events: list[WireEvent]) -> list[tuple[str, str]]:
        return [(e["speaker"], e["text"]) for e in events if e["type"] == "utterance"]

    url = f"{address}/v1/calls/{received[0]['call_id']}"
    stored = httpx.get(url, trust_env=False).json()["events"]
    faults = {
        "events lost or doubled": received != stored[: len(received)],
        "other words": words(received) != words(undisturbed),
        "no orderly end": not any(event.get("reason") == "stop" for event in received),
    }
    return ", ".join(fault for fault, found in faults.items() if found) or "whole"


class Service:
    """`sunwai serve` as an operator runs it."""

    def __init__(self, home: Path, database: Postgresql) -> None:
        self._database, self._port = database, free_port()
        self.address = f"http://{HOST}:{self._port}"
        own = {"SUNWAI_HOME": str(home), "SUNWAI_STORE__URL": database.new_database()}
        self._environment = os.environ | SETTINGS | own
        self._start()

    def _start(self) -> None:
        self._launcher = subprocess.Popen(
            [sys.executable, "-m", "sunwai_serve.cli", "serve", "--port", str(self._port)],
            env=self._environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until_ready(self.address)
        self._processes = ServiceProcesses.behind(self.address)

    def kill(self, part: str) -> None:
        assert self._processes
        if part == "postgresql":
            self._database.kill()
            time.sleep(2)
            self._database.start()
        elif part == "service":
            for process in [psutil.Process(self._launcher.pid), *self._processes.members()]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._launcher.wait()
            self._start()
        else:
            named = f"ServeReplica:sunwai:{part}"
            (replica,) = (p for p in self._processes.members() if named in " ".join(p.cmdline()))
            replica.kill()

    def stop(self) -> None:
        self._launcher.send_signal(signal.SIGTERM)
        self._launcher.wait()


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--times", type=int, default=5)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder, running_postgresql() as database:
        # Mixed, so that the speaker model and the voices' state are at stake too.
        recording = excerpt(demo_recording(load_config()), Path(folder), CALL_SECONDS, mixed=True)
        service = Service(Path(folder), database)
        try:
            calm = asyncio.run(disturbed_call(service.address, recording, 0, id))
            for part in given.parts or PARTS:
                for trial in range(given.times):
                    at = 2 + (CALL_SECONDS - 4) * (trial + 0.5) / given.times
                    kill = partial(_kill, service, part)
                    received = asyncio.run(disturbed_call(service.address, recording, at, kill))
                    wait_until_ready(service.address)
                    found = verdict(service.address, received, calm)
                    print(f"{part} killed at {at:.1f} s: {found}", flush=True)
        finally:
            service.stop()


def _kill(service: Service, part: str, _: Playback) -> None:
    service.kill(part)


if __name__ == "__main__":
    main()
