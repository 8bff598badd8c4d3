"""The cues of the body in words, each with its unit."""

from cuefuse_mocap.body.catalogue import CUES, Cue

# For each type of cue: its words at one place, its words as an average, and its unit.
_TYPES = {
    "movement": ("Movement of the {}", "", "m a frame"),
    "angle": ("Bend at the {}", "Average bend of the joints", "degrees"),
    "distance": ("Distance from the {}", "Average distance between parts of the body", "m"),
    "symmetry": ("Asymmetry at the {}", "Average asymmetry of the body", "m"),
}


def _describe(cue: Cue) -> tuple[str, str]:
    at_place, average, unit = _TYPES[cue.type]
    place = cue.subject.replace("_to_", " to the ").replace("_", " ")
    return average if cue.subject == "average" else at_place.format(place), unit


DESCRIPTIONS = {cue.name: _describe(cue) for cue in CUES}
