import threading
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cuefuse
from cuefuse import InputError, NoSignal, Video, Waveform
from cuefuse.errors import UnreadableFile
from cuefuse.signals.video import shrink
from cuefuse.threads import with_cores
from cuefuse_media import footage
from cuefuse_media.timetable import spread_repeats
from cuefuse_media.video import VideoReader
from media.camcorder import by_fields
from media.encoding import write, write_with_cover
from media.filming import film, numbered, numbers


def open_groups(track):
    track.options = {"x264-params": "scenecut=0:b-adapt=0:bframes=4:open-gop=1"}


KINDS = {
    "h264.mp4": {},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.avi": {},
    "h264.flv": {},
    "10-bit.mov": {"codec": "libx265", "pixels": "yuv420p10le"},
    "vp8.webm": {"codec": "libvpx"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "mpeg2.mpg": {"codec": "mpeg2video", "setup": lambda track: setattr(track, "max_b_frames", 2)},
    "wmv2.wmv": {"codec": "wmv2"},
    "raw.h264": {},
    "open groups.h264": {"setup": open_groups},
    "open groups.avi": {"setup": open_groups},
    "raw.hevc": {"codec": "libx265"},
    "raw.y4m": {"codec": "rawvideo"},
    "interlaced frames.ts": {"setup": lambda track: track.options.update({"x264-params": "tff=1:cqm=jvt"})},
    "встреча 面接 é.mp4": {},
}


def read(path):
    return cuefuse.read(path, Video)


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_every_frame_comes_in_order_and_a_cut_gives_its_own(tmp_path, name):
    video = read(film(tmp_path / name, numbered(60), **KINDS[name]))
    assert numbers(video) == list(range(60))
    assert video.times == pytest.approx(np.arange(60) / 25, abs=1e-3)
    for first in (1, 11, 12, 13, 23, 35, 58):
        assert numbers(video.cut(first / 25 - 0.01, first / 25 + 0.07)) == [first, first + 1]
    assert numbers(Video.join([video.cut(0.1, 0.2), video.cut(2.3, 9)])) == [3, 4, 58, 59]


@pytest.mark.parametrize("name", ["a.h264", "a.hevc", "a.y4m"])
def test_a_raw_stream_has_the_rate_that_it_states(tmp_path, name):
    codec = {"a.h264": "libx264", "a.hevc": "libx265", "a.y4m": "rawvideo"}[name]
    video = read(film(tmp_path / name, numbered(9), codec=codec, rate=Fraction(30000, 1001)))
    assert video.times == pytest.approx(np.arange(9) * 1001 / 30000)


@pytest.mark.parametrize("whole", [(), range(0, 40, 3)], ids=["fields", "fields and frames"])
@pytest.mark.parametrize("together", [False, True], ids=["a packet a field", "a packet a pair"])
@pytest.mark.parametrize("name", ["a.mts", "a.mp4", "a.mkv", "a.h264"])
def test_a_pair_of_fields_is_one_frame_at_the_time_of_the_first(tmp_path, name, together, whole):
    images = numbered(40, height=64).copy()
    images[:, 1::2, :, :] = images[:, 1::2, ::-1]
    path = by_fields(tmp_path / name, images, whole, together)
    video = read(path)
    assert video.times == pytest.approx(np.arange(40) / 25, abs=1e-3)
    assert np.abs(np.array(list(video), int) - images).max() < 5
    for first in (1, 10, 11, 12, 13, 23, 38):
        assert numbers(video.cut(first / 25 - 0.01, first / 25 + 0.07)) == [first, first + 1]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_nothing_is_decoded_before_it_is_needed(tmp_path, monkeypatch, name):
    decoded, packets = [], footage.Footage._packets

    def counted(self, *arguments):
        for packet in packets(self, *arguments):
            decoded.append(packet)
            yield packet

    monkeypatch.setattr(footage.Footage, "_packets", counted)
    late = read(film(tmp_path / name, numbered(250))).cut(9, 9.1)
    assert not decoded
    assert numbers(late) == [225, 226, 227]
    assert len(decoded) < 20


@pytest.mark.slow
def test_real_files_have_the_times_and_colours_that_ffmpeg_decodes(data):
    for name in ("vfr_face_then_no_face.mov", "walk_side.mp4"):
        video = read(data / "video" / name)
        with av.open(data / "video" / name) as container:
            frames = list(container.decode(video=0))
        assert video.times == pytest.approx([frame.time for frame in frames])
        assert np.array_equal(next(iter(video.cut(video.times[100], 99))), frames[100].to_ndarray(format="rgb24"))
    assert next(iter(read(data / "video" / "iphone_rotated.mov"))).shape == (568, 320, 3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_and_mirrored_as_a_player_shows_them(tmp_path, turns, mirrored):
    stored = np.zeros((32, 48, 3), np.uint8)
    stored[:16, :16] = 255, 0, 0
    path = film(tmp_path / "a.mov", [stored] * 2, setup=lambda t: t.set_display_rotation(90 * turns, hflip=mirrored))
    shown = np.rot90(stored, turns)[:, :: -1 if mirrored else 1]
    image = next(iter(read(path)))
    assert image.shape == shown.shape and image.flags.c_contiguous
    assert np.abs(image.astype(int) - shown).mean() < 3


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx")])
def test_times_are_the_frames_own_whatever_rate_the_header_states(tmp_path, name, codec):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.02, 0.033, 0.2], 39)])
    video = read(film(tmp_path / name, numbered(40), times, codec, rate=1000))
    assert video.times == pytest.approx(times, abs=1e-3)
    assert numbers(video) == list(range(40))


def test_repeated_timestamps_keep_their_frames_and_are_spread(tmp_path):
    video = read(film(tmp_path / "a.webm", numbered(30), codec="libvpx", stamps=np.arange(30) // 2 * 0.08))
    assert video.times == pytest.approx(np.arange(30) * 0.04)
    assert numbers(video) == list(range(30))
    assert numbers(video.cut(0.5, 0.58)) == [13, 14]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=40))
def test_spread_times_rise_and_keep_each_distinct_one(ticks):
    times = np.sort(ticks) / 10
    spread = spread_repeats(times, 0.04)
    assert (np.diff(spread) > 0).all() and set(times) <= set(spread)


def test_joined_streams_carry_on_in_time_and_keep_the_first_size(tmp_path):
    parts = film(tmp_path / "a.ts", numbered(50)), film(tmp_path / "b.ts", numbered(100, 128, 96)[50:])
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video = read(tmp_path / "both.ts")
    assert video.times == pytest.approx(np.arange(100) / 25)
    assert numbers(video) == list(range(100))
    assert len({image.shape for image in [*video.cut(1.9, 2.1), *video.cut(3, 3.1)]}) == 1


def test_frames_that_an_edit_trimmed_off_are_left_out(tmp_path):
    video = read(film(tmp_path / "a.mp4", numbered(30), np.arange(-5, 25) / 25))
    assert numbers(video) == list(range(5, 30))
    assert video.times[0] == 0


@pytest.mark.parametrize("name", ["a.mkv", "a.mov"])
def test_picture_and_sound_share_a_clock(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        picture = container.add_stream("mpeg4", 25, width=64, height=48)
        sound = container.add_stream("pcm_s16le", 8000, layout="mono")
        # Sound from 3 s, with a click at 4 s; picture from 3.6 s, so its frame 10 is at the click.
        click = av.AudioFrame.from_ndarray((np.arange(16000) == 8000)[None].astype(np.int16) * 9999, "s16", "mono")
        click.sample_rate, click.time_base, click.pts = 8000, Fraction(1, 8000), 24000
        container.mux(sound.encode(click))
        for number, image in enumerate(numbered(25)):
            frame = av.VideoFrame.from_ndarray(image)
            frame.pts = 90 + number
            container.mux(picture.encode(frame))
        container.mux(picture.encode(None))
    waveform = cuefuse.read(tmp_path / name, Waveform)
    assert read(tmp_path / name).times[10] == pytest.approx(waveform.samples.argmax() / waveform.rate, abs=2e-3)


def test_odd_sizes_and_oblong_pixels(tmp_path):
    odd = list(read(film(tmp_path / "odd.webm", numbered(5, 65, 47), codec="libvpx")))
    assert odd[0].shape == (47, 65, 3) and numbers(odd) == list(range(5))
    wide = film(
        tmp_path / "wide.mp4",
        numbered(5),
        setup=lambda t: setattr(t.codec_context, "sample_aspect_ratio", Fraction(3, 2)),
    )
    assert next(iter(read(wide))).shape == (48, 96, 3)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("opus", "libopus"), ("flac", "flac"), ("m4a", "aac")]
)
def test_cover_art_is_no_video_and_leaves_the_sound_as_it_is(tmp_path, suffix, codec):
    samples = 0.3 * np.sin(np.arange(48000) / 20)
    plain = write(tmp_path / f"plain.{suffix}", samples, 48000, codec)
    covered = write_with_cover(tmp_path / f"covered.{suffix}", plain)
    with av.open(covered) as container:
        assert container.streams.video
    for path in (covered, plain):
        with pytest.raises(NoSignal, match="no video track"):
            read(path)
        with pytest.raises(NoSignal, match="no video track"):
            VideoReader().peek(path)
    assert np.array_equal(cuefuse.read(covered, Waveform).samples, cuefuse.read(plain, Waveform).samples)


def spoil(path, packets):
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        for number, packet in enumerate(container.demux(video=0)):
            if number in packets:
                content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(content)
    return path


def test_a_little_damage_midway_shifts_no_frame(tmp_path):
    found = numbers(read(spoil(film(tmp_path / "a.mp4", numbered(120)), [50])))
    assert found[:48] + found[60:] == [*range(48), *range(60, 120)]


def test_much_damage_is_never_passed_off_as_the_recording(tmp_path):
    with pytest.raises(UnreadableFile, match="damaged"):
        list(read(spoil(film(tmp_path / "a.mp4", numbered(120)), range(40, 70))).chunks())
    for name, options in (("b.mp4", {"movflags": "faststart"}), ("b.mkv", {})):
        content = film(tmp_path / name, numbered(250), **options).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
        with pytest.raises(UnreadableFile, match="cut short"):
            read(tmp_path / name)
    (tmp_path / "c.mp4").write_text("not a video")
    with pytest.raises(UnreadableFile):
        read(tmp_path / "c.mp4")
    assert VideoReader().duration(tmp_path / "c.mp4") is None


def test_duration_and_the_limit_on_size(tmp_path, monkeypatch):
    path = film(tmp_path / "a.mp4", numbered(50))
    assert VideoReader().duration(path) == pytest.approx(2)
    monkeypatch.setattr(footage, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="64×48"):
        read(path)


@pytest.mark.slow
@pytest.mark.parametrize("cores", [1, 2])
def test_chunks_hold_every_frame_in_bounded_memory_and_leave_no_thread(tmp_path, cores):
    video = read(film(tmp_path / "a.avi", numbered(203, 328, 240), codec="mpeg4"))
    threads = threading.active_count()
    tracemalloc.start()
    found = with_cores(cores, lambda: [pair for c in video.chunks() for pair in zip(numbers(c), c.times, strict=True)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == list(enumerate(video.times))
    assert peak < 40 * 328 * 240 * 3
    with_cores(cores, lambda: next(video.chunks()))
    assert threading.active_count() == threads


def test_shrinking_averages_and_keeps_proportions():
    stripes = np.zeros((1080, 1920, 3), np.uint8)
    stripes[:, ::2] = 200
    small = shrink(stripes, 300)
    assert small.shape == (169, 300, 3) and (small == 100).all()
    assert shrink(stripes, 2000) is stripes
