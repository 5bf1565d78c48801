"""The audio tracks of a file, decoded by FFmpeg, each with its silences in their places."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from av.container import InputContainer

from sunwai.call_setup import RawFormat
from sunwai.clock import Floats
from sunwai.errors import InputError
from sunwai.files import formats
from sunwai.files.formats import Headerless
from sunwai.files.headers import Header, has_signature, read_header

MAX_TRACKS = 16
# A rate beyond these is a damaged header.
MIN_FILE_RATE, MAX_FILE_RATE = 4_000, 384_000
# Timestamps are rounded, but one absent packet of 20 ms is a gap.
MIN_GAP_SECONDS = 0.015
# A few bytes can state any gap, so what a track's gaps add up to has a limit.
MAX_GAP_HOURS = 4
# A step back of more than this is a new clock, as where two files were joined.
RESTART_SECONDS = 1.0
# A codec's padding, or a frame at an edge: too little to hold a word.
SLACK_SECONDS = 0.15
STATES_LENGTH = {"nistsphere", "au", "flac", "wv", "mov"}
MAX_MP3_FRAME_BYTES = 2881
MP3_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
MAX_TAG_SHARE, MAX_TAG_BYTES = 0.005, 512
WAVE_G721 = 0x40
NOT_AUDIO = (
    "not audio that can be read; if it has no header, give its encoding and sample rate, "
    "or an extension such as .sln, .ulaw or .alaw"
)


@dataclass(frozen=True)
class _Source:
    path: Path
    headerless: Headerless | None
    header: Header

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        options = {
            "format_whitelist": ",".join((*formats.TIMED, *formats.UNBROKEN)),
            "protocol_whitelist": "none",
            "ignore_length": str(int(self.header.is_stale)),
        }
        demuxer = None
        if self.headerless:
            demuxer = self.headerless.demuxer
            options |= {"format_whitelist": demuxer, **self.headerless.options}
        with (
            _Unnamed(self.path) as file,
            av.open(file, "r", demuxer, container_options=options, metadata_errors="ignore") as it,
        ):
            yield it

    def decoder(self, stream: av.AudioStream) -> AudioCodecContext:
        own = stream.codec_context
        if own is None:
            raise InputError(f"{self.path}: FFmpeg has no decoder for the codec of its audio")
        name = self.headerless and self.headerless.decoder
        if self.header.is_big_endian and own.name.endswith("le"):  # FFmpeg overlooks RIFX's order
            name = own.name.removesuffix("le") + "be"
        if self.header.wave_format == WAVE_G721:  # and takes these codes in the wrong order
            name = "g726le"
        if not name:
            own.options = {"err_detect": "crccheck+explode" if own.name == "flac" else "0"}
            return own
        decoder = av.CodecContext.create(name, "r")
        assert isinstance(decoder, AudioCodecContext)
        decoder.sample_rate, decoder.layout = own.sample_rate, own.layout
        decoder.options = {"bits_per_coded_sample": "4"} if name == "g726le" else {}
        return decoder


class _Unnamed(io.FileIO):
    """So that FFmpeg tells the format from the content alone."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.name = ""

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError:  # a damaged header points anywhere, and PyAV would print the traceback
            return -1


class _Reading:
    """One pass over a track. `start` and `end` are on the file's clock, in seconds."""

    def __init__(self, source: _Source, index: int) -> None:
        self._source, self._index = source, index
        self.start = self.end = self.seconds = self.stated_end = 0.0
        self.read_bytes = self.lost_bytes = 0
        self.is_cut = self.starts_anywhere = False

    def frames(self) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, after the seconds of silence that come before it."""
        with self._source.open() as opened:
            kind, stream = opened.format.name.split(",")[0], opened.streams.audio[self._index]
            self.starts_anywhere = kind.startswith("mpeg")
            self.stated_end = self._stated_end(kind, stream)
            offset, silence = None, 0.0
            for frame in self._decoded(kind, opened, stream):
                gap = 0.0
                if kind in formats.TIMED and frame.pts is not None and stream.time_base:
                    time = float(frame.pts * stream.time_base)
                    if offset is None:
                        self.start = offset = time - self.seconds
                    gap = time - offset - self.seconds
                    if gap < -RESTART_SECONDS:
                        offset += gap
                gap = gap if gap >= MIN_GAP_SECONDS else 0.0
                if (silence := silence + gap) > MAX_GAP_HOURS * 3600:
                    raise InputError(
                        f"{self._source.path}: damaged: its timestamps leave more than "
                        f"{MAX_GAP_HOURS} hours without audio"
                    )
                self.seconds += gap + frame.samples / frame.sample_rate
                self.end = max(self.end, self.start + self.seconds)
                yield gap, frame

    def _decoded(
        self, kind: str, opened: InputContainer, stream: av.AudioStream
    ) -> Iterator[av.AudioFrame]:
        decoder = self._source.decoder(stream)
        states_size = kind in (*formats.TIMED, "caf", "voc")
        for packet in opened.demux(stream):
            self.is_cut |= states_size and packet.is_corrupt
            self.read_bytes += packet.size
            if kind == "mov" and packet.pts is not None and packet.duration:
                self.end = max(self.end, float((packet.pts + packet.duration) * packet.time_base))
            try:
                frames = decoder.decode(packet)
                # The decoder of MP3 passes over a run of zeros without a word.
                is_lost = kind == "mp3" and packet.size > MAX_MP3_FRAME_BYTES
            except av.FFmpegError:
                frames, is_lost = [], True
            if is_lost and not (kind == "mp3" and bytes(packet).startswith(MP3_TAGS)):
                self.lost_bytes += packet.size
            yield from (frame for frame in frames if frame.samples and frame.sample_rate)
        if kind == "aac":  # its demuxer passes over damage, as it does over tags
            skipped = self._source.header.audio_bytes - self.read_bytes
            if skipped > MAX_TAG_BYTES + MAX_TAG_SHARE * self.read_bytes:
                self.read_bytes += skipped
                self.lost_bytes += skipped

    def _stated_end(self, kind: str, stream: av.AudioStream) -> float:
        if kind == "matroska":
            try:
                hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            except (KeyError, ValueError):
                return 0
            return hours * 3600 + minutes * 60 + seconds
        if kind in STATES_LENGTH or (kind == "mp3" and self._source.header.counts_frames):
            return float((stream.duration or 0) * (stream.time_base or 0))
        return 0


@dataclass(frozen=True)
class Track:
    """`start` is the time of its first sample on the file's clock, and `seconds` count from there.

    If `starts_anywhere`, the zero of that clock is not the start of the recording.
    """

    source: _Source
    index: int
    sample_rate: int
    channel_count: int
    start: float
    seconds: float
    starts_anywhere: bool

    def samples(self, delay: float) -> Iterator[Floats]:
        """[samples, channels] in pieces of any size, after `delay` seconds of silence."""
        yield from self._silence(delay)
        with _explained(self.source.path, "the audio is truncated or damaged"):
            # A file that was joined from several can change its rate or channels on the way.
            for _, frames in groupby(_Reading(self.source, self.index).frames(), _shape):
                yield from self._converted(frames)

    def _converted(self, frames: Iterator[tuple[float, av.AudioFrame]]) -> Iterator[Floats]:
        layout = "mono" if self.channel_count == 1 else "stereo"
        resampler = av.AudioResampler("flt", layout, self.sample_rate)
        for gap, frame in frames:
            yield from self._silence(gap)
            frame.pts = None
            yield from map(self._floats, resampler.resample(frame))
        yield from map(self._floats, resampler.resample(None))

    def _floats(self, frame: av.AudioFrame) -> Floats:
        return frame.to_ndarray().astype(np.float32, copy=False).reshape(-1, self.channel_count)

    def _silence(self, seconds: float) -> Iterator[Floats]:
        for left in range(round(seconds * self.sample_rate), 0, -self.sample_rate):
            yield np.zeros((min(left, self.sample_rate), self.channel_count), np.float32)


def read_tracks(path: Path, raw: RawFormat | None = None) -> list[Track]:
    """The tracks that hold audio. All are decoded once, since only that shows what is there.

    Raises:
        InputError: the file is missing, empty, truncated, damaged or not audio.
    """
    with _explained(path, NOT_AUDIO):
        source = _source(path, raw)
        try:
            with source.open() as opened:
                count = len(opened.streams.audio)
        except av.FFmpegError as error:
            with path.open("rb") as file:
                if has_signature(file):
                    raise InputError(f"{path}: the audio is truncated or damaged") from error
            raise
    if count > MAX_TRACKS:
        raise InputError(f"{path}: has {count} audio tracks, and at most {MAX_TRACKS} are read")
    with _explained(path, "the audio is truncated or damaged"):
        tracks = [track for index in range(count) if (track := _checked(source, index))]
    if not tracks:
        raise InputError(f"{path}: holds no audio")
    return tracks


def _source(path: Path, raw: RawFormat | None) -> _Source:
    if path.stat().st_size == 0 and path.is_file():
        raise InputError(f"{path}: the file is empty")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise InputError(f"{path}: is {kind}, not a file")
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if has_signature(file):
            if raw:
                raise InputError(f"{path}: has a header, so it is not raw; give no encoding")
        elif headerless := formats.headerless(raw) if raw else formats.HEADERLESS.get(suffix):
            return _Source(path, headerless, Header())
        elif suffix in formats.AMBIGUOUS:
            raise InputError(
                f"{path}: a {suffix} file does not say what it holds; give its encoding and sample "
                "rate, or an extension that does, such as .sln, .sln16, .ulaw, .alaw or .g726-32"
            )
        return _Source(path, None, read_header(file))


def _checked(source: _Source, index: int) -> Track | None:
    path, reading = source.path, _Reading(source, index)
    rate = channel_count = 0
    decoded = 0.0
    for _, frame in reading.frames():
        rate = max(rate, frame.sample_rate)
        channel_count = max(channel_count, frame.layout.nb_channels)
        decoded += frame.samples / frame.sample_rate
        if not MIN_FILE_RATE <= frame.sample_rate <= MAX_FILE_RATE:
            raise InputError(f"{path}: {frame.sample_rate} Hz is not a sample rate of speech")
        if channel_count > 2:
            raise InputError(
                f"{path}: has {channel_count} channels, and a call has one or two; pick them "
                "with `ffmpeg -i FILE -af 'pan=stereo|c0=c0|c1=c1' call.wav`"
            )
    lost, kept = reading.lost_bytes, reading.read_bytes - reading.lost_bytes
    if lost > kept:
        raise InputError(f"{path}: {NOT_AUDIO}")
    is_short = reading.end < reading.stated_end - SLACK_SECONDS
    has_hole = lost * decoded > SLACK_SECONDS * kept
    if source.header.is_broken or reading.is_cut or is_short or has_hole:
        raise InputError(
            f"{path}: truncated or damaged: part of it is missing, and {decoded:.1f} s of audio "
            "are left; to go on with those, run `ffmpeg -i FILE rest.wav`"
        )
    if not decoded:
        return None
    if MIN_FILE_RATE <= source.header.original_rate < rate and index == 0:
        rate = source.header.original_rate
    place = reading.start, reading.seconds, reading.starts_anywhere
    return Track(source, index, rate, channel_count, *place)


def _shape(timed: tuple[float, av.AudioFrame]) -> tuple[str, str, int]:
    return timed[1].format.name, timed[1].layout.name, timed[1].sample_rate


@contextmanager
def _explained(path: Path, cause: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, ValueError, IndexError) as error:
        raise InputError(f"{path}: {cause}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
