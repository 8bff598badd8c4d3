import re
import tracemalloc

import numpy as np
import pytest

from cuefuse.errors import InputError, UnreadableFile
from mocap.recordings import read


@pytest.fixture
def text(data):
    return (data / "mocap" / "xsens_v4_upper_body.mvnx").read_text()


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "take.mvnx").write_text(text)
        return read(tmp_path / "take.mvnx")

    return from_text


@pytest.mark.slow
def test_memory_follows_the_positions(tmp_path, text):
    first, last = text.index('<frame time="0" index="0"'), text.index("</frames>")
    (path := tmp_path / "long.mvnx").write_text(text[:first] + text[first:last] * 40 + text[last:])
    read(path)
    tracemalloc.start()
    skeleton = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(skeleton.times) == 40 * 112
    assert peak < 5 * skeleton.positions.nbytes < path.stat().st_size / 2


def test_lost_frames_leave_the_other_times_true(load, text):
    skeleton = load(re.sub(r'(?s)<frame time="\d+" index="5\d".*?</frame>', "", text))
    np.testing.assert_array_equal(skeleton.times, np.r_[0:50, 60:112] / 60)


def test_props_after_the_body_are_left_out(load, text):
    np.testing.assert_array_equal(
        load(text.replace("</position>", " 9 9 9</position>")).positions, load(text).positions
    )


def test_an_export_without_positions_says_what_to_do(load, text):
    with pytest.raises(InputError, match="Export it again"):
        load(re.sub("<position>.*</position>", "", text))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "not a whole MVNX"),
        (lambda text: text.replace("<position>-0.000000 ", "<position>"), "68 coordinates for 23 segments"),
        (lambda text: '<!DOCTYPE mvnx [<!ENTITY a "aaaa">]><mvnx>&a;</mvnx>', "entity"),
        (lambda text: "<mvnx>" + "<a>" * 100_000, "more than 64 deep"),
        (lambda text: "<html></html>", "out of place"),
        (lambda text: '<mvnx a="' + "a" * 6_000_000, "more than 4,194,304 bytes"),
    ],
)
def test_damage_is_named(load, text, change, message):
    with pytest.raises(UnreadableFile, match=message):
        load(change(text))
