import struct

import numpy as np
import pytest
import soundfile

from sunwai.audio.codecs import decode
from sunwai.errors import InputError
from sunwai.files.recordings import Recording

SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (16000, 2), dtype=np.int16)


def written(path, samples=SAMPLES, rate=8000, **options):
    soundfile.write(path, samples, rate, **options)
    return path


def read(path, seconds=0.3):
    recording = Recording(path)
    audio = b"".join(recording.blocks(seconds))
    return np.frombuffer(audio, "<i2").reshape(-1, recording.channel_count)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {}),
        ("a.wav", {"endian": "BIG"}),
        ("a.wav", {"subtype": "PCM_24"}),
        ("a.flac", {}),
        ("a.aiff", {}),
        ("a.sph", {"format": "NIST"}),
        ("misnamed.mp3", {"format": "WAV"}),
    ],
)
def test_lossless_files_give_their_samples(tmp_path, name, options):
    path = written(tmp_path / name, **options)
    recording = Recording(path)
    assert (recording.sample_rate, recording.channel_count, recording.seconds) == (8000, 2, 2)
    assert [len(block) // 4 for block in recording.blocks(0.75)] == [6000, 6000, 4000]
    assert np.array_equal(read(path), SAMPLES)


def test_floats_are_scaled_and_clipped(tmp_path):
    floats = np.array([0.5, -1, 1, 3, np.nan, -np.inf], np.float32)
    path = written(tmp_path / "a.wav", floats, subtype="FLOAT")
    assert read(path)[:, 0].tolist() == [16384, -32768, 32767, 32767, 0, -32768]


@pytest.mark.parametrize(("subtype", "encoding"), [("ULAW", "mulaw"), ("ALAW", "alaw")])
def test_g711_files_give_the_same_values_as_the_wire(tmp_path, subtype, encoding):
    path = written(tmp_path / "a.wav", np.zeros(256), subtype=subtype)
    codes = bytes(range(256))
    path.write_bytes(path.read_bytes()[:-256] + codes)
    assert np.array_equal(read(path), decode(codes, encoding, 1) * 32768)


def test_the_block_size_does_not_change_an_mp3(tmp_path):
    path = written(tmp_path / "a.mp3")
    assert np.array_equal(read(path, 0.02), read(path, 10))


@pytest.mark.parametrize("rate", [6000, 96000])
def test_other_rates_are_resampled(tmp_path, rate):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    path = written(tmp_path / "a.wav", tone(rate), rate)
    assert (Recording(path).sample_rate, Recording(path).seconds) == (16000, 1)
    assert np.abs(read(path)[:, 0] / 32768 - tone(16000))[500:-500].max() < 0.001


@pytest.mark.parametrize("lengths", [(0, 0), (36, 0), (2**32 - 1,) * 2, (0x7FFFF024, 0x7FFFF000)])
def test_a_streamed_wav_is_read_to_its_end(tmp_path, lengths):
    path = written(tmp_path / "a.wav")
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = (struct.pack("<I", length) for length in lengths)
    path.write_bytes(content)
    assert np.array_equal(read(path), SAMPLES)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "aiff", "au", "nist", "rf64", "w64"])
def test_a_truncated_file_is_refused_before_it_is_played(tmp_path, suffix):
    path = written(tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="truncated"):
        Recording(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("Dear customer, " * 50), "not audio"),
        (lambda path: path.write_bytes(written(path).read_bytes()[:30]), "truncated"),
        (lambda path: written(path, np.zeros(0)), "holds no audio"),
        (lambda path: written(path, np.zeros((10, 3))), "3 channels"),
        (lambda path: written(path, rate=10), "10 Hz"),
    ],
)
def test_an_unusable_file_names_itself_and_the_cause(tmp_path, make, cause):
    make(tmp_path / "a.wav")
    with pytest.raises(InputError, match=rf"^\S+a\.wav: .*{cause}.*$"):
        Recording(tmp_path / "a.wav")


def test_roles(tmp_path):
    stereo = Recording(written(tmp_path / "a.wav"))
    mono = Recording(written(tmp_path / "b.wav", SAMPLES[:, 0]))
    assert stereo.roles(None) == ("agent", "customer")
    assert stereo.roles(["customer", "agent"]) == ("customer", "agent")
    assert mono.roles(None) == ("mixed",)
    with pytest.raises(InputError, match=r"has one channel.*such as 'mixed'"):
        mono.roles(["agent", "customer"])


def test_a_codec_that_ffmpeg_would_misread_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(24000)) / 2, 8000, "NMS_ADPCM_32")
    with pytest.raises(InputError, match="NMS ADPCM"):
        list(Recording(tmp_path / "a.wav").blocks(1))
