import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blob.puppets import Puppet, pooled_f1, track
from cuefuse import InputError, NoSignal
from cuefuse_blob import training
from cuefuse_blob.ellipses import fit, powers
from cuefuse_blob.photographs import find_skin
from cuefuse_blob.skin import DEFAULT_TABLE, load_table


@pytest.mark.slow
def test_pooled_f1_on_photographs(data):
    assert pooled_f1(find_skin, training.masked_images(data / "skin" / "images", data / "skin" / "masks")) >= 0.8


def test_the_default_table_is_what_the_uci_pixels_give(data, tmp_path):
    training.main([str(tmp_path / "table.npy"), "--pixels", str(data / "skin" / "uci_pixels.csv.gz")])
    np.testing.assert_allclose(np.load(tmp_path / "table.npy"), np.load(DEFAULT_TABLE), atol=1)


@pytest.mark.slow
def test_a_table_from_masked_images_finds_skin_under_blue_light(tmp_path):
    puppet = Puppet(tone=(120, 140, 190), wall=(40, 60, 40), seconds=2)
    image = next(iter(puppet.video()))
    for folder, picture in ("images", image[..., ::-1]), ("masks", np.uint8(255) * (image[..., 2] > 150)):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "one.png"), picture)
    training.main([str(tmp_path / "blue.npy"), "--images", str(tmp_path / "images"), str(tmp_path / "masks")])
    with pytest.raises(NoSignal):
        track(puppet.video())
    assert puppet.hits(track(puppet.video(), skin_table=tmp_path / "blue.npy")).min() >= 0.95


@pytest.mark.parametrize("content", [b"", b"not a table", np.zeros((4, 4)), np.array([{}])])
def test_a_file_that_is_no_table_is_refused(tmp_path, content):
    path = tmp_path / "table.npy"
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    with pytest.raises(InputError, match=r"cuefuse_blob\.training"):
        load_table(path)


def test_training_needs_both_kinds_of_pixel():
    with pytest.raises(InputError, match="both"):
        training.train_table([(np.full((9, 3), 150, np.uint8), np.ones(9, bool))])


@given(st.floats(20, 50), st.floats(1.3, 3), st.floats(1, 179))
def test_a_fitted_ellipse_is_the_one_opencv_drew(minor, ratio, angle):
    rows, columns = np.nonzero(cv2.ellipse(np.zeros((200, 200)), ((99, 101), (minor * ratio, minor), angle), 1, -1))
    ellipse = fit(pixels := powers(columns, rows))
    assert ellipse[:2] == pytest.approx((99, 101), abs=0.6)
    assert ellipse.axes[:2] == pytest.approx((minor * ratio, minor), abs=2)
    assert abs((ellipse.axes[2] - angle + 90) % 180 - 90) < 4
    assert np.mean(ellipse.form() @ pixels <= 1) > 0.96


def test_a_missing_folder_of_images_is_named(tmp_path, capsys):
    with pytest.raises(SystemExit):
        training.main([str(tmp_path / "skin.npy"), "--images", str(tmp_path / "nowhere"), str(tmp_path)])
    assert "nowhere" in capsys.readouterr().err
