"""The package's folder is its API, and every name that a released manual shows is still there."""

import pkgutil
import re
from pathlib import Path

import pytest

import cuefuse

# By module or class, what the manual of version 0.2.0 shows.
RELEASED = {
    "cuefuse": """Check Comparison CuefuseError Engine Evaluation Features InputError LaneResult LateFusionClassifier
        Modality ModelError NoSignal PluginError Prediction Predictions Skeleton Stream Table Text UnreadableFile Video
        Waveform compare hookimpl read""",
    "cuefuse:Check": "classes design errors lanes ok recordings subjects unchecked warnings",
    "cuefuse:Comparison": "leaking rows summary synthetic to_frame warnings",
    "cuefuse:Engine": """check check_outputs check_savable classes describe evaluate extract fit from_config lanes load
        contact_sheet predict predict_manifest preview save stream timeline""",
    "cuefuse:Evaluation": "cues lanes metrics predictions sections to_frame write",
    "cuefuse:LaneResult": "absent calibrated contribution details failed probabilities",
    "cuefuse:LateFusionClassifier": "decide fit predict predict_lanes predict_proba",
    "cuefuse:Prediction": "best decision id modalities probabilities reason start stop to_frame",
    "cuefuse:Predictions": "to_frame",
    "cuefuse:Skeleton": "confidence cut draw flat image join joint joints positions root_relative times",
    "cuefuse:Stream": "advance finish push run",
    "cuefuse:Table": "cut distinctive join select",
    "cuefuse:Text": "distinctive text",
    "cuefuse:Video": "chunks cut join",
    "cuefuse:Waveform": "blocks cut duration extent join samples times",
    "cuefuse.compiling": "",
    "cuefuse.errors": "CuefuseError InputError NoSignal UnreadableFile",
    "cuefuse.estimator": "Classifier",
    "cuefuse.evidence": "to_probabilities",
    "cuefuse.features": "Features",
    "cuefuse.geometry": "BODY STANDARD angle from_zero in_body_frame length mirrored resample ticks unit",
    "cuefuse.geometry:StandardBody": "between of positions",
    "cuefuse.hooks": "Components Modality hookimpl",
    "cuefuse.layouts": "LAYOUTS assemble",
    "cuefuse.limits": "TooLarge limits",
    "cuefuse.limits:Limits": "check_seconds frames pixels sample_rate seconds",
    "cuefuse.npy": "",
    "cuefuse.sections": "Section",
    "cuefuse.sections:LaneView": "cues manifest name options probabilities recordings seed series splits summaries",
    "cuefuse.serve": "create_app",
    "cuefuse.sheets": "read_text",
    "cuefuse.signals": "Skeleton Table Text Video Waveform",
    "cuefuse.signals.drawing": "SIDE_COLOURS frame_at pen",
    "cuefuse.signals.timed": "between checked_times duration extent step",
    "cuefuse.signals.video": "shrink",
    "cuefuse.testing": "Example check_plugin parametrize_with_checks",
    "cuefuse.threads": "cores",
    "cuefuse.training": """Batch Classifier Dropout Example Recipe Scratch Standardiser logits mean_over_time restore
        reverse_time train weights_of""",
    "cuefuse.weights": "Weights Wheel fetch",
    "cuefuse_blob.patterns.classifier": "PatternHmm",
    "cuefuse_blob.photographs": "find_skin",
    "cuefuse_blob.tracks": "Tracks",
    "cuefuse_blob.training": "",
    "cuefuse_gait": "gesture_spans",
    "cuefuse_mocap": "analyse",
    "cuefuse_speech": "emd lmd vmd",
}


@pytest.mark.parametrize("owner", RELEASED)
def test_every_name_of_the_released_manual_is_still_there(owner):
    found = pkgutil.resolve_name(owner)
    fields = getattr(found, "__dataclass_fields__", ())
    assert [name for name in RELEASED[owner].split() if not hasattr(found, name) and name not in fields] == []


def test_the_public_modules_are_those_that_the_manual_lists():
    page = (Path(__file__).parents[1] / "docs/plugins.md").read_text(encoding="utf-8")
    listed = re.search(r"Plugins may import `cuefuse`(.*?)The\srest\sis\sprivate", page, re.S)[1]
    present = {module.name for module in pkgutil.iter_modules(cuefuse.__path__) if not module.name.startswith("_")}
    assert present == set(re.findall(r"`(\w+)`", listed))
