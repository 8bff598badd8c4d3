"""The features of the blobs in words, each with its unit."""

from cuefuse_blob.tracks import BLOBS

_MEASURES = {
    "x": ("Place of the {} from the left", "frame widths"),
    "y": ("Place of the {} from the top", "frame heights"),
    "size": ("Size of the {}", "frame widths"),
    "shape": ("Roundness of the {} (0 to 1)", ""),
    "angle": ("Tilt of the {}", "degrees"),
    "vx": ("Sideways velocity of the {}", "head sizes/s"),
    "vy": ("Downward velocity of the {}", "head sizes/s"),
    "speed": ("Speed of the {}", "head sizes/s"),
    "moving": ("The {} moves", "of the time"),
    "dx": ("How far the {} is to the side of the head", "head sizes"),
    "dy": ("How far the {} is below the head", "head sizes"),
    "relative_size": ("Size of the {}", "head sizes"),
    "to_head": ("Distance from the {} to the head", "head sizes"),
    "at_head": ("The {} is at the head", "of the time"),
}

FEATURES = {
    f"{blob}_{measure}": (words.format(blob.replace("_", " ")), unit)
    for blob in BLOBS
    for measure, (words, unit) in _MEASURES.items()
} | {
    "hand_to_hand": ("Distance between the hands", "head sizes"),
    "hands_together": ("The hands are together", "of the time"),
}
