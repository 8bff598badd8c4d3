import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.stats import zscore

from cuefuse.threads import with_cores
from cuefuse.weights import fetch
from cuefuse_pose.blazepose import ANCHORS, WITHOUT_MASK, detected_axes, refined
from cuefuse_pose.converter import Pose
from cuefuse_pose.detection import Crop
from cuefuse_pose.frames import Metronome
from cuefuse_pose.glimpses import glimpse
from cuefuse_pose.networks import LiteRtNetwork
from cuefuse_pose.sampling import sample
from cuefuse_pose.smoothing import OneEuro
from cuefuse_pose.tiles import body_tiles

coordinates = st.integers(-500, 500)


@pytest.mark.slow
def test_the_streamlined_network_gives_the_outputs_of_the_published_one(clip):
    image, path = next(iter(clip("signer_hand_to_mouth.mp4"))), fetch(*Pose.weights)[1]
    whole, ours = (
        with_cores(1, lambda outputs=outputs: LiteRtNetwork(path, outputs, darkest=0, repeats=True))
        for outputs in (tuple(range(5)), WITHOUT_MASK)
    )
    expected = whole(image, Crop(270, 460, 900))
    for number, output in zip(WITHOUT_MASK, ours(image, Crop(270, 460, 900)), strict=True):
        np.testing.assert_allclose(output, expected[number], atol=2e-5 * np.abs(expected[number]).max())


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 1000), st.booleans())
def test_a_square_is_sampled_as_scipy_does_inside_the_picture_and_out(height, width, seed, repeats):
    random = np.random.default_rng(seed)
    image = random.integers(0, 256, (height, width, 3), np.uint8)[:, ::-1]
    crop, square = Crop(*random.uniform(-10, 50, 2), *random.uniform(0, 80, 2)), np.empty((20, 20, 3), np.float32)
    sample(image, crop, -1, repeats, square)
    places, mode = crop.placed(np.indices((20, 20)).T / 20).T[::-1], "nearest" if repeats else "grid-constant"
    expected = [map_coordinates(colour, places, float, order=1, mode=mode) for colour in image.transpose(2, 0, 1)]
    np.testing.assert_allclose((square.T + 1) * 127.5, expected, atol=0.51)


@given(st.integers(0, 1000))
def test_a_glimpse_is_the_standardised_green_of_a_turned_grid(seed):
    random = np.random.default_rng(seed)
    image, crop = random.integers(0, 256, (30, 40, 3), np.uint8), Crop(*random.uniform(5, 25, 4))
    places = crop.placed((np.indices((6, 6)).T + 0.5) / 6).T[::-1]
    green = map_coordinates(image[..., 1], places, float, order=1, mode="nearest").T[1:-1].ravel()
    assert glimpse(image, crop, 1, (4, 6)) == pytest.approx(zscore(green) / math.sqrt(24))


@pytest.mark.parametrize("rate", [12, 25, 29.97, 60])
def test_key_frames_come_ten_a_second_at_any_frame_rate(rate):
    metronome = Metronome(0.1)
    assert sum(metronome.is_due(round(7 + frame / rate, 3)) for frame in range(int(5 * rate))) == 50


@given(coordinates, coordinates, coordinates, coordinates)
def test_a_crop_has_the_hips_in_its_middle_and_the_head_straight_above(x, y, head_x, head_y):
    axis = np.array([[x, y], [head_x, head_y]], float)
    assert Crop.around(axis).placed(np.array([[0.5, 0.5], [0.5, 0.1]])) == pytest.approx(axis, abs=1e-9)


@pytest.mark.slow
@given(st.integers(0, 1000))
def test_refining_matches_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    points, heat = random.uniform(-0.2, 1.2, (12, 2)), random.normal(-2.2, 1, (16, 16, 12))
    for number, (point, moved) in enumerate(zip(points, refined(points, heat)[0], strict=True)):
        column, row = (int(value * 16) for value in point)
        near = [(x, y) for x in range(16) for y in range(16) if abs(x - column) <= 4 and abs(y - row) <= 4]
        mass = [1 / (1 + math.exp(-heat[y, x, number])) for x, y in near]
        stays = not (0 <= column < 16 and 0 <= row < 16) or max(mass) < 0.5
        assert moved == pytest.approx(point if stays else np.average(near, axis=0, weights=mass) / 16)


def test_overlapping_faces_are_averaged_by_score_and_others_kept_apart():
    boxes, logits = np.zeros((len(ANCHORS), 12)), np.full((len(ANCHORS), 1), -9.0)
    boxes[:, 2:4] = 40
    for anchor, probability in {0: 0.6, 2: 0.9, 2253: 0.7}.items():
        logits[anchor] = math.log(probability / (1 - probability))
    first, second = detected_axes(224, boxes, logits)
    assert first[0] == pytest.approx(np.array([(0.6 * 0.5 + 0.9 * 1.5) / 1.5, 0.5]) / 28)
    assert second[0] == pytest.approx([6.5 / 7] * 2)


@pytest.mark.parametrize("rate", [15, 30, 120])
def test_the_filter_lags_by_its_time_constant_at_any_frame_rate(rate):
    ramp = OneEuro(np.zeros(1), cutoff=1, beta=2)
    for step in range(1, 5 * rate + 1):
        ramp.add(np.array([3 * step / rate]), 1 / rate)
    assert (15 - ramp.value[0]) / 3 == pytest.approx(1 / (2 * math.pi * (1 + 2 * 3)))


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_tiles_cover_the_picture(height, width, x, y):
    assert any(max(abs(t.x - x * width), abs(t.y - y * height)) <= t.side / 2 + 1e-6 for t in body_tiles(height, width))
