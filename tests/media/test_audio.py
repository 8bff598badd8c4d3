import os

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from cuefuse import InputError, NoSignal, UnreadableFile, Waveform
from cuefuse_media import containers
from cuefuse_media.audio import AudioReader
from media.encoding import ENCODINGS, encode, write

RATE = 48000
read, duration = AudioReader().read, AudioReader().duration


def sweep(seconds, rate=RATE):
    t = np.arange(round(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (300 + 400 * t / seconds) * t)).astype(np.float32)


def onset(waveform):
    return waveform.times[np.argmax(np.abs(waveform.samples) > 0.1)]


@pytest.mark.slow
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("channels", [1, 2, 8])
def test_wav_is_the_mean_of_libsndfiles_channels(tmp_path, subtype, channels):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.9, 0.9, (70000, channels)), 11025, subtype)
    expected = soundfile.read(path, always_2d=True)[0]
    assert read(path).rate == 11025
    np.testing.assert_allclose(read(path).samples, expected.mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(AudioReader(channels).read(path).samples, expected[:, -1], atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_lines_up_with_its_source(tmp_path, name):
    path = encode(tmp_path, sweep(2), RATE, name)
    waveform = read(path)
    expected = sweep(2, waveform.rate)
    assert waveform.rate == ENCODINGS[name][2]
    assert np.std(waveform.samples[: len(expected)] - expected) < 0.03
    assert waveform.duration == pytest.approx(2, abs=0.025)
    assert duration(path) == pytest.approx(2, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *[("aac", "aac"), ("ac3", "ac3"), ("aiff", "pcm_s16be"), ("au", "pcm_s16be"), ("avi", "libmp3lame")],
        *[("caf", "pcm_s16le"), ("flv", "aac"), ("m4a", "alac"), ("mka", "flac"), ("mpg", "mp2")],
        *[("ts", "aac"), ("w64", "pcm_s16le"), ("webm", "libopus"), ("wma", "wmav2"), ("wv", "wavpack")],
    ],
)
def test_other_containers(tmp_path, suffix, codec):
    waveform = read(write(tmp_path / f"a.{suffix}", sweep(3), RATE, codec))
    assert waveform.duration == pytest.approx(3, abs=0.07)
    assert waveform.samples.std() == pytest.approx(sweep(3).std(), rel=0.07)


def test_eight_planar_channels(tmp_path):
    path = write(tmp_path / "a.wv", sweep(1)[:, None] * np.eye(8)[7], RATE, "wavpack")
    np.testing.assert_allclose(AudioReader(8).read(path).samples, sweep(1), atol=2**-7)


def test_a_missing_channel_is_the_users_mistake(tmp_path):
    with pytest.raises(InputError, match="has 1 audio channel"):
        AudioReader(2).read(write(tmp_path / "a.wav", sweep(1), RATE))


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "aac"), ("mkv", "libopus"), ("mkv", "flac"), ("ts", "mp2")])
@pytest.mark.parametrize("late", [0, 0.04, 1.5])
def test_sound_keeps_its_time_against_the_picture(tmp_path, suffix, codec, late):
    sound = np.concatenate([np.zeros(RATE // 2), sweep(1)])
    path = write(tmp_path / f"a.{suffix}", sound, RATE, codec, at=late, picture=5)
    # A transport stream cannot mark its priming, so it begins that much before the picture.
    assert onset(read(path)) == pytest.approx(late + 0.5, abs=0.012 if suffix == "ts" else 0.002)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["avi", "flv", "mkv", "mov", "wmv"])
def test_sound_that_ends_before_the_picture_is_not_damage(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", sweep(1), RATE, "libmp3lame", picture=8)
    assert read(path).duration == pytest.approx(1, abs=0.1)


def test_a_gap_is_silent_and_later_sound_keeps_its_time(tmp_path):
    waveform = read(write(tmp_path / "a.mkv", sweep(1), RATE, pieces=[(3, sweep(1))]))
    assert not waveform.cut(1, 3).samples.any()
    np.testing.assert_array_equal(waveform.cut(3, 9).samples, sweep(1))


def test_jitter_is_ignored_and_overlaps_are_dropped(tmp_path):
    pieces = np.split(sweep(2), 100)
    jittered = [(0.02 * n + 0.008 * (n % 2), piece) for n, piece in enumerate(pieces)]
    path = write(tmp_path / "a.mkv", pieces[0], RATE, pieces=jittered[1:])
    np.testing.assert_array_equal(read(path).samples, sweep(2))
    hurried = [(0.018 * n, piece) for n, piece in enumerate(pieces)]
    path = write(tmp_path / "b.mkv", pieces[0], RATE, pieces=hurried[1:])
    assert read(path).duration == pytest.approx(1.8, abs=0.06)


def test_a_clock_that_starts_late_counts_from_the_files_start(tmp_path):
    path = write(tmp_path / "a.mkv", sweep(2), RATE, at=100)
    np.testing.assert_array_equal(read(path).samples, sweep(2))
    assert duration(path) == pytest.approx(2, abs=0.01)


def test_a_corrupt_timestamp_does_not_become_hours_of_silence(tmp_path):
    with pytest.raises(UnreadableFile, match="timestamps"):
        read(write(tmp_path / "a.mkv", sweep(1), RATE, pieces=[(20000, sweep(1))]))


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "codec"), [("aac", "aac"), ("ts", "mp2"), ("mp3", "libmp3lame")])
def test_rate_and_channels_may_change_midway(tmp_path, suffix, codec):
    tone = 0.4 * np.sin(2 * np.pi * 500 * np.arange(64000) / 32000)
    first = write(tmp_path / f"1.{suffix}", np.zeros(2 * RATE), RATE, codec)
    second = write(tmp_path / f"2.{suffix}", np.column_stack([tone, tone]), 32000, codec)
    both = tmp_path / f"both.{suffix}"
    both.write_bytes(first.read_bytes() + second.read_bytes())
    waveform = read(both)
    assert (waveform.rate, waveform.duration) == (RATE, pytest.approx(4, abs=0.2))
    assert np.abs(np.fft.rfft(waveform.cut(2.5, 3.5).samples)).argmax() == 500


def test_a_guessed_duration_is_not_given(tmp_path):
    assert duration(write(tmp_path / "a.aac", sweep(1), RATE, "aac")) is None
    assert duration(write(tmp_path / "a.mp3", sweep(1), RATE, "libmp3lame", write_xing="0")) is None
    joined = write(tmp_path / "b.mp3", sweep(1), RATE, "libmp3lame")
    joined.write_bytes(2 * joined.read_bytes())
    assert duration(joined) is None


def test_a_video_without_sound_is_no_signal(data):
    with pytest.raises(NoSignal, match="no audio track"):
        read(data / "video" / "walk_occluded.mp4")


def test_a_wav_without_samples_is_no_signal(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.empty(0), RATE)
    with pytest.raises(NoSignal, match="empty"):
        read(tmp_path / "a.wav")


@pytest.mark.parametrize("content", [b"", b"id,label\n1,lie\n", None])
def test_what_is_not_media_is_unreadable(tmp_path, content):
    path = tmp_path / "a.mp4"
    if content is not None:
        path.write_bytes(content)
    assert duration(path) is None
    with pytest.raises(UnreadableFile, match=r"a\.mp4"):
        read(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("wav", "pcm_s16le", {}),
        ("aiff", "pcm_s16be", {}),
        ("flac", "flac", {}),
        ("mp3", "libmp3lame", {}),
        ("mkv", "libopus", {}),
        ("mov", "pcm_s16le", {"movflags": "faststart"}),
    ],
)
def test_a_clipped_ending_is_read_but_half_a_file_is_not(tmp_path, suffix, codec, options):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 8 * RATE)
    path = write(tmp_path / f"a.{suffix}", noise, RATE, codec, **options)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 99 // 100])
    assert read(path).duration > 7.6
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(UnreadableFile, match="cut short"):
        read(path)


@pytest.mark.parametrize("size", [0, 0x7FFFF024, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_is_whole(tmp_path, size):
    soundfile.write(path := tmp_path / "a.wav", sweep(1), RATE)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = size.to_bytes(4, "little")
    path.write_bytes(content)
    assert read(path).duration == 1


def spoil(path, packets):
    with av.open(path) as container:
        places = [(packet.pos, packet.size) for packet in container.demux()][packets]
    content = bytearray(path.read_bytes())
    for first, size in places:
        content[first : first + size] = b"\x55" * size
    path.write_bytes(content)


def test_a_bad_packet_shifts_nothing_but_many_are_refused(tmp_path):
    path = write(tmp_path / "a.mp4", sweep(4), RATE, "aac")
    clean = read(path)
    spoil(path, slice(40, 41))
    np.testing.assert_allclose(read(path).cut(2, 3).samples, clean.cut(2, 3).samples, atol=0.01)
    spoil(path, slice(40, 120))
    with pytest.raises(UnreadableFile, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("flac", "flac"), ("mkv", "libopus"), ("opus", "libopus")]
)
def test_a_file_whose_middle_is_wiped_is_refused(tmp_path, suffix, codec):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 8 * RATE)
    path = write(tmp_path / f"a.{suffix}", noise, RATE, codec)
    content = bytearray(path.read_bytes())
    fifth = len(content) // 5
    content[fifth : 4 * fifth] = bytes(3 * fifth)
    path.write_bytes(content)
    with pytest.raises(UnreadableFile, match="damaged"):
        read(path)


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return [encode(folder, sweep(0.3), RATE, name) for name in ENCODINGS]


@pytest.mark.slow
@given(st.integers(0, len(ENCODINGS) - 1), st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255))))
def test_any_damage_gives_finite_sound_or_a_stated_error(small_files, which, changes):
    content = bytearray(small_files[which].read_bytes())
    for place, byte in changes:
        content[place] = byte
    path = small_files[which].with_stem("damaged")
    path.write_bytes(content)
    try:
        waveform = read(path)
    except (UnreadableFile, NoSignal, InputError):
        return
    assert np.isfinite(waveform.samples).all()


def test_nan_in_a_file_makes_it_unreadable(tmp_path):
    with pytest.raises(UnreadableFile, match="NaN"):
        read(write(tmp_path / "a.wav", np.full(100, np.nan), RATE))


@pytest.mark.parametrize("name", ["Zeugin ü 证人.wav", "concat:a.wav", "take%03d.wav", "no suffix"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    if os.name == "nt" and ":" in name:
        pytest.skip("Windows has no such names.")
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "b.wav", sweep(1), RATE).rename(name)
    np.testing.assert_array_equal(read(name).samples, sweep(1))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.ffconcat", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, text):
    write(tmp_path / "other.ts", sweep(1), RATE, "aac")
    (tmp_path / name).write_text(text)
    with av.open(tmp_path / name) as followed:
        assert followed.streams.audio
    with pytest.raises(UnreadableFile):
        read(tmp_path / name)


@pytest.mark.parametrize(("suffix", "codec"), [("wav", "pcm_s16le"), ("aac", "aac")])
def test_too_long_a_file_is_refused(tmp_path, monkeypatch, suffix, codec):
    monkeypatch.setattr(containers, "MAX_HOURS", 1 / 3600)
    with pytest.raises(InputError, match="Split it"):
        read(write(tmp_path / f"a.{suffix}", sweep(3), RATE, codec))


@pytest.mark.parametrize("gains", [(1, -1), (0.5, -1), (1, -1, 1, -1), (0, 1, -1)])
def test_channels_of_opposite_polarity_do_not_cancel(tmp_path, gains):
    sound = np.concatenate([np.zeros(2 * RATE, np.float32), sweep(3)])
    channels = np.outer(sound, gains) + 0.05 + np.random.default_rng(0).normal(0, 0.001, (len(sound), len(gains)))
    soundfile.write(tmp_path / "a.wav", channels, RATE, "FLOAT")
    for mixed in (read(tmp_path / "a.wav"), Waveform(channels, RATE)):
        gain = np.polyfit(sound, mixed.samples, 1)[0]
        assert abs(gain) == pytest.approx(np.abs(gains).mean(), abs=0.01)


def test_channels_that_differ_otherwise_are_averaged():
    channels = np.random.default_rng(0).normal(0, 0.1, (8000, 2))
    channels[:, 1] -= channels[:, 0] / 2
    np.testing.assert_allclose(Waveform(channels, 8000).samples, channels.mean(axis=1), atol=1e-7)


def test_a_sound_track_is_chosen_by_its_number(tmp_path):
    sounds = [sweep(0.5), sweep(0.5)[::-1].copy()]
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("pcm_f32le", RATE, layout="mono") for _ in sounds]
        for stream, sound in zip(streams, sounds, strict=True):
            frame = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    for track, expected in [(None, sounds[0]), (1, sounds[0]), (2, sounds[1])]:
        np.testing.assert_array_equal(AudioReader(track=track).read(tmp_path / "a.mkv").samples, expected)
    for look in (AudioReader(track=3).read, AudioReader(track=3).peek):
        with pytest.raises(InputError, match="has 2 sound track"):
            look(tmp_path / "a.mkv")
