"""Extractors describe their features, and `cuefuse plugins check` holds them to the contract."""

import pytest

import cuefuse
import studies
from cuefuse._registry.descriptions import describe_feature, stated
from cuefuse.testing._suite import Suite
from cuefuse_face.extractor import FaceCues
from cuefuse_face.specimens import specimen
from cuefuse_gait.extractors import Gait, Gestures, Poses
from cuefuse_gait.measures import FEATURES as GAIT_FEATURES
from cuefuse_gait.spans import GESTURES
from cuefuse_gait.walk import COLUMNS as POSE_COLUMNS
from cuefuse_mocap.body.catalogue import FEATURES as BODY_FEATURES
from cuefuse_mocap.body.extractor import BodyCues
from cuefuse_speech.extractors import Mfcc
from cuefuse_speech.prosody import Prosody
from cuefuse_text.style import Style


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pitch_std", ("Pitch of the voice, how much it varies", "Hz")),
        ("pitch_mean_2", ("Pitch of the voice, on average in part 2", "Hz")),
        ("heart_rate_max", ("Heart rate, at its highest", "")),
        ("pH_level", ("pH level", "")),
        ("room=no_window", ("Room is no_window", "")),
        ("_", ("_", "")),
    ],
)
def test_a_feature_is_put_in_words(name, expected):
    assert describe_feature(name, {"pitch": ("Pitch of the voice", "Hz")}) == expected


def names_of(extractor, signal):
    features = extractor().extract(signal)
    return [*features.summary, *features.columns]


@pytest.mark.slow
def test_the_built_in_extractors_describe_every_feature():
    sound = cuefuse.Waveform(studies.tone(2), 8000)
    names = {
        Prosody: names_of(Prosody, sound),
        Mfcc: names_of(Mfcc, sound),
        FaceCues: names_of(FaceCues, specimen(seconds=2, pace=1)),
        Style: names_of(Style, cuefuse.Text("I think that we went home")),
        BodyCues: BODY_FEATURES,
        Gait: GAIT_FEATURES,
        Gestures: GESTURES,
        Poses: POSE_COLUMNS,
    }
    for extractor, own in names.items():
        assert [name for name in own if not stated(name, extractor.feature_descriptions)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("descriptions", "complaint"),
    [
        ({"peak": ("Highest sample", "")}, None),
        ({"peak": "Highest sample"}, "words and a unit"),
        ({"peek": ("Highest sample", "")}, "names none of its features"),
        (["peak"], "a dict"),
    ],
)
def test_descriptions_are_checked(descriptions, complaint):
    class Peak:
        reads = cuefuse.Waveform
        feature_descriptions = descriptions

        def extract(self, signal):
            return cuefuse.Features({"peak": signal.samples.max(initial=0)})

    with Suite([studies.plugin(features={"peak": Peak})]) as suite:
        (result,) = (check.run() for check in suite.checks() if check.rule == "descriptions")
    assert result.status == ("failed" if complaint else "passed")
    assert (complaint or "") in result.reason
