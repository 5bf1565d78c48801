"""How stages reach a model without knowing whether it runs here or behind Ray Serve."""

import ctypes
from collections.abc import Callable, Generator, Sequence
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import ctranslate2
import onnxruntime

from sunwai.errors import ModelError
from sunwai.settings.section import Device

CUDA = "CUDAExecutionProvider"

Request = TypeVar("Request")
Result = TypeVar("Result")
Request_contra = TypeVar("Request_contra", contravariant=True)
Result_co = TypeVar("Result_co", covariant=True)

# Work that needs models and never blocks: it yields while an answer is due, and returns its result.
ModelTask = Generator[None, None, Result]


class Pending(Protocol[Result_co]):
    """The part of `concurrent.futures.Future` that stages use."""

    def done(self) -> bool: ...

    def result(self) -> Result_co:
        """Wait for the answer. Raises `ModelError` if the model failed."""

    def cancel(self) -> object:
        """The answer is no longer wanted."""


class Model(Protocol[Request_contra, Result_co]):
    """A model as a stage sees it. Requests and results can be pickled."""

    def submit(self, request: Request_contra) -> Pending[Result_co]: ...


class Runner(Protocol[Request_contra, Result_co]):
    """Loaded weights. They own no call, and no result depends on its batch-mates."""

    def run(self, requests: Sequence[Request_contra]) -> Sequence[Result_co]: ...


def wait(pending: Pending[Result]) -> ModelTask[Result]:
    while not pending.done():
        yield
    return pending.result()


class TaskFuture(Generic[Result]):
    """A task as a `Pending`. It moves on whenever it is asked whether it is done."""

    def __init__(self, task: ModelTask[Result]) -> None:
        self._task = task
        self._results: list[Result] = []
        self.failure: ModelError | None = None

    def done(self) -> bool:
        try:
            if not self._results and not self.failure:
                next(self._task)
        except StopIteration as end:
            self._results.append(end.value)
        except ModelError as error:
            self.failure = error
        return bool(self._results or self.failure)

    def result(self) -> Result:
        if self.failure:
            raise self.failure
        return self._results[0]

    def cancel(self) -> None:
        self._task.close()


class Inline(Generic[Request, Result]):
    """Runs a model in this process, and only when the result is asked for."""

    def __init__(self, runner: Runner[Request, Result]) -> None:
        self._runner = runner

    def submit(self, request: Request) -> Pending[Result]:
        return _Deferred(self._runner, request)


class OnDemand(Generic[Request, Result]):
    """A model that is loaded only when a request is first made of it."""

    def __init__(self, load: Callable[[], Model[Request, Result]]) -> None:
        self._load = cache(load)

    def submit(self, request: Request) -> Pending[Result]:
        return self._load().submit(request)


class _Deferred(Generic[Request, Result]):
    def __init__(self, runner: Runner[Request, Result], request: Request) -> None:
        self._runner = runner
        self._request = request

    def cancel(self) -> None:
        pass

    def result(self) -> Result:
        try:
            return self._runner.run([self._request])[0]
        except Exception as error:  # the runtimes' exceptions share no other base
            raise ModelError(f"a model failed: {' '.join(str(error).split())}") from error

    def done(self) -> bool:
        return True


def check_device(device: Device) -> None:
    """Raises `ModelError`: a GPU that was asked for never gives way to the CPU."""
    if device == "cuda" and CUDA not in onnxruntime.get_available_providers():
        raise ModelError(
            "device: cuda needs onnxruntime-gpu in place of onnxruntime; run `make gpu`"
        )
    if device == "cuda" and not ctranslate2.get_cuda_device_count():
        raise ModelError("device: cuda finds no GPU; check the driver with `nvidia-smi`")


def open_session(path: Path, threads: int, device: Device = "cpu") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    # Several models share a few cores, so an idle one must not spin.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if device == "cpu":
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    check_device(device)
    onnxruntime.preload_dlls()
    # The default tries every convolution algorithm at each new length.
    # TF32 would keep ten bits of each factor in the graphs that are meant to run in fp32.
    cuda = (CUDA, {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"})
    session = onnxruntime.InferenceSession(str(path), options, providers=[cuda])
    if CUDA not in session.get_providers():
        raise ModelError("device: cuda could not load its libraries; run `make gpu`")
    session.disable_fallback()
    return session


def translator_options(threads: int, device: Device, on_gpu: str = "float16") -> dict[str, Any]:
    """For a CTranslate2 model. `on_gpu` is its precision there."""
    if device == "cuda":
        _load_cublas_12()
    compute_type = on_gpu if device == "cuda" else "int8"
    return {"device": device, "compute_type": compute_type, "intra_threads": threads}


def _load_cublas_12() -> None:
    """CTranslate2 opens it by name alone, and the other runtimes bring only version 13."""
    try:
        wheel = distribution("nvidia-cublas-cu12")
        for name in ("libcublasLt.so.12", "libcublas.so.12"):
            ctypes.CDLL(str(wheel.locate_file(f"nvidia/cublas/lib/{name}")))
    except (PackageNotFoundError, OSError) as error:
        raise ModelError("device: cuda needs nvidia-cublas-cu12; run `make gpu`") from error
