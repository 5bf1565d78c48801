import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile

from sunwai import InputError, RawFormat
from sunwai.files.formats import AUDIO_SUFFIXES
from sunwai.files.recordings import Recording, TwoSides


def tone(seconds, rate=8000, hertz=440):
    times = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * hertz * times)).astype(np.float32)


TONE = tone(2)
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 6 * 48000).astype(np.float32)


def encoded(path, codec, *tracks, rate=48000, form=None, delay=0, absent=(0, 0), **options):
    """A track is [samples] or [channels, samples]. Packets in the `absent` span are left out."""
    bit_rate = options.pop("bit_rate", None)
    with av.open(str(path), "w", form, container_options=options) as file:
        tracks = [np.atleast_2d(track) for track in tracks]
        layouts = ["mono" if len(track) == 1 else "stereo" for track in tracks]
        streams = [file.add_stream(codec, rate, layout=layout) for layout in layouts]
        for stream in streams if bit_rate else ():
            stream.bit_rate = bit_rate
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(track, "fltp", layout)
            frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
            frame.pts = round(delay * rate)
            for packet in [*stream.encode(frame), *stream.encode(None)]:
                if not 0 < absent[0] <= packet.pts * packet.time_base < absent[1]:
                    file.mux(packet)
    return path


def samples(recording):
    audio = np.frombuffer(b"".join(recording.blocks(0.3)), "<i2") / 32768
    audio = audio.reshape(-1, recording.channel_count)
    assert len(audio) == pytest.approx(recording.seconds * recording.sample_rate, abs=50)
    return audio


def pitches(recording):
    """The strongest frequency of each channel."""
    spectrum = np.abs(np.fft.rfft(audio := samples(recording), axis=0))
    return [round(at * recording.sample_rate / len(audio), -1) for at in spectrum.argmax(axis=0)]


def loud_spans(recording, channel=0):
    """(start, end) in seconds, to a tenth."""
    size = recording.sample_rate // 100
    side = samples(recording)[:, channel]
    levels = side[: len(side) // size * size].reshape(-1, size).std(axis=1)
    edges = np.flatnonzero(np.diff(np.r_[0, levels > 0.002, 0]))
    return [(round(start / 100, 1), round(end / 100, 1)) for start, end in edges.reshape(-1, 2)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[("a.m4a", "aac"), ("a.aac", "aac"), ("a.webm", "libopus"), ("a.opus", "libopus")],
        *[("a.wma", "wmav2"), ("a.flv", "aac"), ("a.ts", "mp2"), ("a.avi", "pcm_alaw")],
    ],
)
def test_the_sides_of_a_container_stay_apart(tmp_path, name, codec):
    sides = np.stack([tone(2, 48000), tone(2, 48000, 1000)])
    recording = Recording(encoded(tmp_path / name, codec, sides, bit_rate=128000))
    assert recording.seconds == pytest.approx(2, abs=0.1)
    assert pitches(recording) == [440, 1000]


@pytest.mark.parametrize(
    ("name", "codec", "form", "rate", "bit_rate"),
    [
        ("a.wav", "g722", None, 16000, None),
        ("a.wav", "g726", None, 8000, 16000),
        ("a.wav", "g726", None, 8000, 32000),
        ("a.wav", "g723_1", None, 8000, 6300),
        ("a.sln", "pcm_s16le", "s16le", 8000, None),
        ("a.SLN16", "pcm_s16le", "s16le", 16000, None),
        ("a.sln44", "pcm_s16le", "s16le", 44100, None),
        ("a.sln192", "pcm_s16le", "s16le", 192000, None),
        ("a.r16", "pcm_s16le", "s16le", 16000, None),
        ("a.ulaw", "pcm_mulaw", "mulaw", 8000, None),
        ("a.PCMU", "pcm_mulaw", "mulaw", 8000, None),
        ("a.alaw", "pcm_alaw", "alaw", 8000, None),
        ("a.g722", "g722", "g722", 16000, None),
        ("a.tco", "g723_1", "g723_1", 8000, 6300),
        ("a.g726-24", "g726le", "g726le", 8000, 24000),
        ("a.g726-32", "g726le", "g726le", 8000, 32000),
        ("with-a-header.sln", "pcm_alaw", "wav", 16000, None),
    ],
)
def test_telephone_codecs(tmp_path, name, codec, form, rate, bit_rate):
    path = encoded(tmp_path / name, codec, tone(2, rate), rate=rate, form=form, bit_rate=bit_rate)
    assert_is_the_tone(path)


@pytest.mark.parametrize(
    ("name", "form", "subtype"),
    [
        *[("a.gsm", "RAW", "GSM610"), ("a.vox", "RAW", "VOX_ADPCM"), ("a.sph", "NIST", "ALAW")],
        *[("a.wav", "WAV", subtype) for subtype in ("GSM610", "G721_32", "IMA_ADPCM", "MS_ADPCM")],
        *[("a.aifc", "AIFF", "GSM610"), ("a.au", "AU", "G721_32"), ("a.ogg", "OGG", "OPUS")],
    ],
)
def test_telephone_codecs_as_another_library_writes_them(tmp_path, name, form, subtype):
    soundfile.write(tmp_path / name, TONE, 8000, subtype, format=form)
    assert Recording(tmp_path / name).sample_rate == 8000
    assert_is_the_tone(tmp_path / name)


def assert_is_the_tone(path):
    recording = Recording(path)
    assert path.suffix.lower() in AUDIO_SUFFIXES
    assert recording.seconds == pytest.approx(2, abs=0.05)
    audio = samples(recording)[:, 0]
    power = np.abs(np.fft.rfft(audio)) ** 2
    near = np.abs(np.fft.rfftfreq(len(audio), 1 / recording.sample_rate) - 440) < 10
    assert power[near].sum() > 0.85 * power.sum()
    assert audio.std() == pytest.approx(TONE.std(), rel=0.35)


def test_g729_is_ten_milliseconds_for_ten_bytes(tmp_path):
    frames = np.random.default_rng(0).bytes(2000)
    (tmp_path / "a.g729").write_bytes(frames)
    head = struct.pack("<HHIIHH", 0x83, 1, 8000, 1000, 10, 0)
    body = b"WAVEfmt \x10\0\0\0" + head + b"data" + struct.pack("<I", 2000) + frames
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    raw, in_wav = (samples(Recording(tmp_path / name)) for name in ("a.g729", "a.wav"))
    assert len(raw) == 16000 and raw.any() and np.array_equal(raw, in_wav)


def shortened(values):
    """One channel in Shorten's format, with no prediction."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + format(value % 2**bits, f"0{bits}b")

    code = "".join(rice(10, 2) + rice(field, 10) for field in (5, 1, 250, 0, 0, 0))
    for block in values.reshape(-1, 250).tolist():
        code += rice(0, 2) + rice(12, 3)
        code += "".join(rice(2 * value if value >= 0 else -2 * value - 1, 13) for value in block)
    code += rice(4, 2)
    return b"ajkg\2" + np.packbits([int(bit) for bit in code + "0" * 32]).tobytes()


def test_a_sphere_file_that_shorten_compressed(tmp_path):
    values = (TONE * 32768).astype(np.int16)
    header = (
        "NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i 16000\nsample_rate -i 8000\n"
        "sample_n_bytes -i 2\nsample_byte_format -s2 01\n"
        "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    (path := tmp_path / "a.sph").write_bytes(header.ljust(1024).encode() + shortened(values))
    assert np.array_equal(samples(Recording(path))[:, 0] * 32768, values)
    path.write_bytes(path.read_bytes().replace(b"-s26 pcm,", b"-s27 ulaw,"))
    with pytest.raises(InputError, match="no decoder"):
        Recording(path)


def test_samples_that_look_like_an_mp3_are_not_read_as_one(tmp_path):
    content = b"\xff\xff\x10\x00" + (TONE * 32768).astype("<i2").tobytes()
    for name in ("a.sln", "a.raw", "a.mp3"):
        (tmp_path / name).write_bytes(content)
    assert Recording(tmp_path / "a.sln").seconds == len(content) / 16000
    for name in ("a.raw", "a.mp3"):
        with pytest.raises(InputError, match="encoding and sample rate"):
            Recording(tmp_path / name)


def test_two_tracks_are_two_sides_and_more_are_mixed(tmp_path):
    first, second, third = (tone(2, 48000, hertz) for hertz in (440, 1000, 1500))
    both = encoded(tmp_path / "a.mkv", "libopus", first, np.stack([second, second])[:, :48000])
    assert pitches(Recording(both)) == [440, 1000]
    assert loud_spans(Recording(both), channel=1) == [(0, 1)]
    mixed = samples(Recording(encoded(tmp_path / "b.m4a", "alac", first, second, third)))
    assert np.allclose(mixed[:, 0], (first + second + third) / 3, atol=1e-3)


def test_an_mp3_of_varying_rate_with_no_tag_is_read_to_its_end(tmp_path):
    parts = [
        encoded(tmp_path / "a.mp3", "libmp3lame", part, bit_rate=bits, write_xing="0").read_bytes()
        for part, bits in ((NOISE[:48000], 320000), (tone(5, 48000), 32000))
    ]
    (tmp_path / "a.mp3").write_bytes(b"".join(parts) + b"TAG" + bytes(125))
    assert Recording(tmp_path / "a.mp3").seconds == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("tail", [bytes(9000), b"APETAGEX" + bytes(90000)], ids=["padding", "tag"])
def test_what_follows_an_mp3_is_no_damage(tmp_path, tail):
    path = encoded(tmp_path / "a.mp3", "libmp3lame", NOISE)
    path.write_bytes(path.read_bytes() + tail)
    assert Recording(path).seconds == pytest.approx(6, abs=0.05)


@pytest.mark.parametrize(
    ("header", "speech", "noise"),
    [
        (b"#!AMR\n", b"\x3c" + bytes(31), b"\x44" + bytes(5)),
        (b"#!AMR-WB\n", b"\x04" + bytes(17), b"\x4c" + bytes(5)),
    ],
    ids=["narrow", "wide"],
)
def test_the_silences_that_amr_leaves_out_are_kept(tmp_path, header, speech, noise):
    silence = (noise + b"\x7c" * 7) * 125
    (tmp_path / "a.amr").write_bytes(header + speech * 50 + silence + speech * 50)
    recording = Recording(tmp_path / "a.amr")
    assert len(samples(recording)) == 22 * recording.sample_rate


def test_a_rate_that_changes_on_the_way_keeps_the_pitch(tmp_path):
    parts = [
        encoded(tmp_path / "a.aac", "aac", part, rate=rate).read_bytes()
        for part, rate in ((tone(2, 16000), 16000), (np.stack([tone(4, 32000)] * 2), 32000))
    ]
    (tmp_path / "a.aac").write_bytes(b"".join(parts))
    assert Recording(tmp_path / "a.aac").seconds == pytest.approx(6, abs=0.2)
    assert pitches(Recording(tmp_path / "a.aac")) == [440, 440]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libopus"), ("a.m4a", "alac"), ("a.mka", "flac")]
)
def test_absent_packets_and_a_late_start_are_silence(tmp_path, name, codec):
    path = encoded(tmp_path / name, codec, NOISE, delay=1.5, absent=(3, 5))
    assert np.allclose(loud_spans(Recording(path)), [(1.5, 3), (5, 7.5)], atol=0.11)


@pytest.mark.parametrize("clock", [0, 1_700_000_000])
def test_the_other_side_starts_when_its_timestamps_say(tmp_path, clock):
    agent = encoded(tmp_path / "a.webm", "libopus", NOISE[:48000], delay=clock)
    stereo = np.stack([NOISE[:48000]] * 2)
    customer = encoded(tmp_path / "b.webm", "libopus", stereo, delay=clock + 2.5)
    call = TwoSides(Recording(agent), Recording(customer))
    assert [loud_spans(call, side) for side in (0, 1)] == [[(0, 1)], [(2.5, 3.5)]]


def test_a_whole_call_is_not_one_side(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([TONE, tone(2, hertz=900)], axis=1), 8000)
    with pytest.raises(InputError, match="not one side"):
        TwoSides(Recording(tmp_path / "a.wav"), Recording(tmp_path / "a.wav"))


@pytest.mark.parametrize("step", [10**9, 3000])
def test_timestamps_cannot_make_endless_silence(tmp_path, step):
    with av.open(str(tmp_path / "a.mka"), "w") as file:
        stream = file.add_stream("pcm_s16le", 8000, layout="mono")
        for number in range(10):
            packet = av.Packet(bytes(320))
            packet.stream, packet.time_base = stream, Fraction(1)
            packet.pts = packet.dts = number * step
            file.mux(packet)
    with pytest.raises(InputError, match="hours without audio"):
        Recording(tmp_path / "a.mka")


KINDS = [
    *[("a.webm", "libopus"), ("a.ogg", "libopus"), ("a.m4a", "aac"), ("a.wma", "wmav2")],
    *[("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.caf", "pcm_s16le"), ("a.avi", "pcm_alaw")],
]


@pytest.mark.parametrize(("name", "codec"), KINDS)
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_cut_is_noticed(tmp_path, name, codec, share):
    path = encoded(tmp_path / name, codec, NOISE, bit_rate=64000, movflags="faststart")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        Recording(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ogg", "libopus"), ("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.aac", "aac")],
)
@pytest.mark.parametrize("filling", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
def test_a_hole_is_noticed(tmp_path, name, codec, filling):
    path = encoded(tmp_path / name, codec, NOISE, bit_rate=64000, write_xing="0")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + len(content) // 5] = filling(len(content) // 5)
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        Recording(path)


def test_a_file_that_shrinks_after_it_was_opened(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", TONE, 8000)
    recording = Recording(path)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="truncated"):
        list(recording.blocks(1))


def test_a_wav_is_read_past_a_stale_length_but_not_into_its_tags(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", TONE, 8000)
    content = path.read_bytes()
    path.write_bytes(content[:40] + struct.pack("<I", 1000) + content[44:])
    assert Recording(path).seconds == 2
    path.write_bytes(content + content)
    assert Recording(path).seconds == pytest.approx(4, abs=0.01)
    path.write_bytes(content + bytes(8000))
    assert Recording(path).seconds == 2
    comment = b"INFOICMT" + struct.pack("<I", 6000) + b"caf\xe9 " * 1200
    path.write_bytes(content + b"LIST" + struct.pack("<I", len(comment)) + comment)
    assert Recording(path).seconds == 2


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}/a.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_no_recording(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", TONE, 8000)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        (tmp_path / "call.m3u8").write_text(playlist.format(url=url))
        with pytest.raises(InputError, match="not audio"):
            Recording("call.m3u8")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_raw_audio_needs_its_format_and_a_header_refuses_one(tmp_path):
    soundfile.write(tmp_path / "call.raw", TONE, 8000, "ULAW")
    assert np.allclose(
        samples(Recording(tmp_path / "call.raw", RawFormat(encoding="mulaw")))[:, 0],
        TONE,
        atol=0.02,
    )
    with pytest.raises(InputError, match="encoding and sample rate"):
        Recording(tmp_path / "call.raw")
    soundfile.write(tmp_path / "call.wav", TONE, 8000)
    with pytest.raises(InputError, match="has a header"):
        Recording(tmp_path / "call.wav", RawFormat(encoding="mulaw"))


def test_two_files_of_any_rate_and_length_are_one_call(tmp_path):
    soundfile.write(tmp_path / "agent.wav", TONE, 8000)
    soundfile.write(tmp_path / "customer.flac", TONE, 16000)
    both = samples(
        TwoSides(Recording(tmp_path / "agent.wav"), Recording(tmp_path / "customer.flac"))
    )
    assert both.shape == (32000, 2) and both[20000:, 0].any()
    assert np.allclose(both[:, 1], np.pad(TONE, (0, 16000)), atol=1e-4)


def test_every_sample_format_is_read(corpora):
    for path in (corpora / "audio" / "formats").iterdir():
        recording = Recording(path)
        assert len(samples(recording)) == pytest.approx(
            recording.seconds * recording.sample_rate, abs=2
        )
