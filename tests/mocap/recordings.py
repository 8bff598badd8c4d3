"""A synthetic person, and files of each format that hold them."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

import cuefuse

# Metres; X ahead, Y to the person's left, Z up.
_LEFT = {
    **{"eye": (0.08, 0.03, 1.63), "ear": (0, 0.07, 1.61), "clavicle": (0, 0.03, 1.42)},
    **{"shoulder": (0, 0.18, 1.42), "elbow": (-0.02, 0.22, 1.13), "hand": (0.1, 0.24, 0.91)},
    **{"fingertip": (0.14, 0.24, 0.83), "hip": (0, 0.09, 0.92), "knee": (0.04, 0.1, 0.5)},
    **{"foot": (0, 0.1, 0.08), "heel": (-0.05, 0.1, 0.02), "toe": (0.15, 0.11, 0.02)},
}
STANDING = {
    **{"pelvis": (0, 0, 0.92), "spine": (-0.02, 0, 1.15), "neck": (0, 0, 1.46), "head": (0.01, 0, 1.6)},
    "nose": (0.11, 0, 1.6),
    **{f"left_{joint}": place for joint, place in _LEFT.items()},
    **{f"right_{joint}": (x, -y, z) for joint, (x, y, z) in _LEFT.items()},
}
LIMBS = [f"{s}_{j}" for s in ("left", "right") for j in ("shoulder", "elbow", "hand", "hip", "knee", "foot")]


def read(path, **options):
    return cuefuse.read(path, cuefuse.Skeleton, **options)


def joints(skeleton, names=LIMBS):
    return np.stack([skeleton.joint(name) for name in names], axis=1)


def gliding(names, frames=30, pose=STANDING):
    """Frames × names × 3 of the person moving ahead by 1 cm a frame."""
    places = np.array([pose.get(name, (0.3, 0.3, 0.3)) for name in names], dtype=float)
    return places + np.arange(1, frames + 1)[:, None, None] * [0.01, 0, 0]


def y_up(points):
    return points[..., [1, 2, 0]]


def rig(trunk, arm, leg, prefix=""):
    """(name, parent's name, joint) for each bone. `*` is Left or Right and `^` is l or r; `name=joint` pairs them."""
    bones = []

    def chain(text, parent, side=""):
        for word in text.split():
            name, _, joint = word.partition("=")
            name = prefix + name.replace("*", side.title()).replace("^", side[:1]).replace("~", " ")
            bones.append((name, parent, f"{side}_{joint}" if side and joint else joint))
            parent = name

    chain(trunk, None)
    holder = {joint: name for name, _, joint in bones}
    for side in ("left", "right"):
        chain(arm, holder["spine"], side)
        chain(leg, holder["pelvis"], side)
    return bones


MIXAMO = (
    "Hips=pelvis Spine=spine Neck=neck Head=head",
    "*Shoulder=clavicle *Arm=shoulder *ForeArm=elbow *Hand=hand",
    "*UpLeg=hip *Leg=knee *Foot=foot *ToeBase=toe",
)


def bvh(bones, frames=12, unit=0.01, shifts=None, seed=0):
    """A BVH text with a random rotation order for each joint, and its joints' true places by SciPy's rotations.

    `shifts` gives every joint position channels, which hold its "whole" offset or only the "change".
    """
    rng, lines, columns, truth = np.random.default_rng(seed), ["HIERARCHY"], [], {}

    def add(name, joint, rest, place, turn):
        own = y_up(np.array(STANDING[joint], dtype=float)) if joint else rest + 0.01
        offset, order = own - rest, "".join(rng.permutation(list("XYZ")))
        angles = rng.uniform(-8, 8, 3) + np.arange(frames)[:, None] * rng.uniform(-0.3, 0.3, 3)
        is_root = len(lines) == 1
        channels = [f"{axis}position" for axis in "XYZ" if is_root or shifts] + [f"{axis}rotation" for axis in order]
        if is_root or shifts:
            columns.append(np.tile(offset / unit * (is_root or shifts == "whole"), (frames, 1)))
        columns.append(angles)
        lines.extend([f"{'ROOT' if is_root else 'JOINT'} {name}", "{", "OFFSET " + " ".join(map(str, offset / unit))])
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        place, turn = place + turn.apply(offset), turn * Rotation.from_euler(order, angles, degrees=True)
        truth[joint] = place[:, [2, 0, 1]]
        children = [bone for bone in bones if bone[1] == name]
        for child, _, child_joint in children:
            add(child, child_joint, own, place, turn)
        lines.extend(["}"] if children else ["End Site", "{", "OFFSET 0 0 0", "}", "}"])

    add(bones[0][0], bones[0][2], np.zeros(3), np.zeros((frames, 3)), Rotation.identity(frames))
    lines += ["MOTION", f"Frames: {frames}", "Frame Time: 0.0333333"]
    lines += [" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns)]
    return "\n".join(lines) + "\n", truth


def trc(names, points, units="mm", rate=60):
    lines = [
        "PathFileType\t4\t(X/Y/Z)\ttake.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"{rate}\t{rate}\t{len(points)}\t{len(names)}\t{units}",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"{axis}{i + 1}" for i in range(len(names)) for axis in "XYZ"),
        "",
    ]
    for frame, row in enumerate(points):
        cells = ["" if np.isnan(value) else f"{value:.5f}" for value in row.ravel()]
        lines.append("\t".join([str(frame + 1), f"{5 + frame / rate:.3f}", *cells]))
    return "\n".join(lines) + "\n"


def write_c3d(path, names, points, units="mm", rate=100):
    """By ezc3d, which marks NaN with a negative residual."""
    import ezc3d

    file = ezc3d.c3d()
    for name, value in {"RATE": [rate], "LABELS": list(names), "UNITS": [units]}.items():
        file["parameters"]["POINT"][name]["value"] = value
    file["data"]["points"] = np.concatenate([points.T, np.ones_like(points.T[:1])])
    file.write(str(path))
    return path


def packed_c3d(names, points, processor, scale):
    """The bytes of a C3D file at 50 Hz in mm, from an Intel (84), DEC (85) or MIPS (86) processor."""
    order = ">" if processor == 86 else "<"

    def floats(values):
        words = (np.array(values, ndmin=1) * (4 if processor == 85 else 1)).astype(f"{order}f4").ravel().view("u2")
        return (words.reshape(-1, 2)[:, ::-1] if processor == 85 else words).tobytes()

    def record(name, group, body):
        return struct.pack(f"{order}bb{len(name)}sH", len(name), group, name, len(body) + 3) + body + b"\0"

    labels = struct.pack("bBBB", -1, 2, 16, len(names)) + b"".join(name.encode().ljust(16) for name in names)
    header = struct.pack(f"{order}BB5H", 2, 0x50, len(names), 0, 1, min(len(points), 65535), 0)
    header += floats(scale) + struct.pack(f"{order}2H", 4, 0) + floats(50)
    section = bytes([1, 0x50, 2, processor]) + record(b"POINT", -1, b"") + record(b"LABELS", 1, labels)
    words = np.concatenate([np.nan_to_num(points), -1.0 * np.isnan(points[..., :1]) * abs(scale)], axis=2)
    data = floats(words) if scale < 0 else np.round(words / scale).astype(f"{order}i2").tobytes()
    return header.ljust(512, b"\0") + section.ljust(1024, b"\0") + data + bytes(-len(data) % 512)


def cells(values, form="{:.6f}", gap=""):
    return [gap if np.isnan(value) else form.format(value) for value in np.ravel(values)]


def nexus_section(title, names, points, unit="mm", rate=100):
    """The lines of one section of a Vicon Nexus export."""
    head = [title, str(rate), ",," + "".join(f"Pat:{name},,," for name in names)]
    head += ["Frame,Sub Frame" + ",X,Y,Z" * len(names), "," + f",{unit}" * 3 * len(names)]
    return [*head, *(",".join([str(41 + i), "0", *cells(frame)]) for i, frame in enumerate(points)), ""]


def qualisys(names, points, header=True, clock=True, types=False, gap="0.000"):
    """The text of a QTM export at 100 Hz."""
    settings = {"NO_OF_FRAMES": len(points), "NO_OF_MARKERS": len(names), "FREQUENCY": 100, "ANALOG_FREQUENCY": 2000}
    settings |= {"TIME_STAMP": "2024-01-02, 10:47:36.627\t94247.45", "DATA_INCLUDED": "3D", "EVENT": "Go\t5\t0.04"}
    settings |= {"MARKER_NAMES": "\t".join(names), "TRAJECTORY_TYPES": "\t".join(["Measured"] * len(names))}
    lines = [f"{name}\t{value}" for name, value in settings.items()]
    if header:
        parts = ["X", "Y", "Z", *["Type"] * types]
        lines.append("\t".join([*["Frame", "Time"] * clock, *(f"{n} {part}" for n in names for part in parts), ""]))
    for i, frame in enumerate(points):
        row = [cell for point in frame for cell in [*cells(point, gap=gap), *["Measured"] * types]]
        lines.append("\t".join([*[str(i + 7), f"{(i + 6) / 100:.5f}"] * clock, *row]))
    return "\r\n".join(lines) + "\r\n"


def ntu(frames):
    """The text of an NTU file. `frames` holds each frame's bodies, as pairs of an id and 25 × 3."""
    lines = [str(len(frames))]
    for bodies in frames:
        lines.append(str(len(bodies)))
        for name, points in bodies:
            lines += [f"{name} 0 1 1 1 1 0 0.03 0.06 2", "25"]
            lines += [" ".join(cells(point)) + " 277.4 191.8 1036.2 519.1 0 0 0 0 2" for point in points]
    return "\r\n".join(lines) + "\r\n"


def write_openpose(folder, frames, step=1):
    """`frames` holds each frame's people, as keypoints × 3."""
    folder.mkdir()
    for number, people in enumerate(frames):
        content = {"people": [{"pose_keypoints_2d": np.ravel(pose).tolist()} for pose in people]}
        (folder / f"clip2_{number * step:012d}_keypoints.json").write_text(json.dumps(content))
    return folder
