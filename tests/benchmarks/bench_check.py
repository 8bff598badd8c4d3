"""`cuefuse check` on 1,000 synthetic recordings of four files each, and the upkeep of a cache of 100,000 entries.

Usage: bench_check.py [FOLDER]. The study takes 4 GB, and is kept only where a folder is given.
"""

import io
import resource
import sys
import tempfile
import wave
from pathlib import Path

import av
import numpy as np
from voices import babble

from cuefuse._extraction.cache import Cache
from measuring import CUEFUSE, DATA, fastest, run, show

RECORDINGS, SECONDS, ENTRIES = 1000, 15, 100_000
CONFIG = """
manifest = "manifest.csv"
synthetic = true
modalities.speech.input = "audio"
modalities.blob.input = "video"
modalities.gait.input = "video"
modalities.body.input = "mocap"
modalities.table = {input = "face", features = [{name = "columns", include = ["AU*"]}]}
evaluation = {repeats = 5, permutations = 1000}
"""


def footage(seconds, source=DATA / "video" / "seated_talker_dark_scene.mp4"):
    """The bytes of an MP4 that plays a real 720p clip over and over."""
    with av.open(file := io.BytesIO(), "w", format="mp4") as out:
        track, shift, unit = None, 0, 0
        while shift * unit < seconds:
            with av.open(str(source)) as clip:
                own = clip.streams.video[0]
                track, unit = track or out.add_stream_from_template(own), own.time_base
                for packet in clip.demux(own):
                    if packet.size and (packet.dts + shift) * unit < seconds:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, track
                        out.mux(packet)
                shift += own.duration
    return file.getvalue()


def motion(seconds):
    """A BVH text that plays a real Xsens take over and over, at 60 frames a second."""
    head, _, rest = (DATA / "mocap" / "xsens_v4_upper_body.bvh").read_text().partition("Frames:")
    frames = np.resize(np.array(rest.splitlines()[3:], dtype=object), 60 * seconds)
    return f"{head}Frames: {len(frames)}\nFrame Time: 0.0166667\n" + "\n".join(frames) + "\n"


def faces(seconds, random, columns=300):
    """A CSV text like a face tracker's, at 30 rows a second."""
    values = np.column_stack([np.arange(30 * seconds) / 30, random.random((30 * seconds, columns))])
    names = ["timestamp", *(f"AU{n:02}_r" if n < 35 else f"x_{n}" for n in range(columns))]
    np.savetxt(text := io.StringIO(), values, "%.3f", ",", header=",".join(names), comments="")
    return text.getvalue()


def write_sound(path, samples, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())


def write_study(folder):
    """The sound files are all of one size, which is the hard case for finding copies."""
    random, rows = np.random.default_rng(0), ["id,subject,label,audio,video,mocap,face"]
    film, take, table = footage(SECONDS), motion(SECONDS), faces(SECONDS, random)
    for n in range(RECORDINGS):
        write_sound(folder / f"{n}.wav", babble(SECONDS, 48000, random), 48000)
        (folder / f"{n}.mp4").write_bytes(film + (8 + n).to_bytes(4) + b"free" + bytes(n))
        (folder / f"{n}.bvh").write_text(take + " " * n)
        (folder / f"{n}.csv").write_text(table.rstrip() + "1" * (n % 10) + "\n" * (1 + 10 * (n // 10)))
        rows.append(f"r{n},s{n // 4},{'ab'[n % 2]},{n}.wav,{n}.mp4,{n}.bvh,{n}.csv")
    (folder / "manifest.csv").write_text("\n".join(rows))
    (folder / "study.toml").write_text(CONFIG)


def checking(folder):
    if not (folder / "study.toml").exists():
        folder.mkdir(exist_ok=True)
        write_study(folder)
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e9
    seconds, _ = run([*CUEFUSE, "check", folder / "study.toml"])
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    show(f"check, {RECORDINGS} synthetic recordings, {size:.1f} GB", f"{seconds:.1f} s ({used:.1f} s of CPU)", "10 s")


def upkeep(folder):
    cache, random = Cache(folder), np.random.default_rng(0)

    def put():
        for _ in range(100):
            cache.put(random.bytes(32).hex(), {"values": np.arange(100.0)})

    show("cache, writing an entry when empty", f"{fastest(put) * 10:.2f} ms")
    for _ in range(ENTRIES):
        key = random.bytes(17).hex()
        (folder / key[:2]).mkdir(exist_ok=True)
        (folder / key[:2] / f"{key[2:]}.zip").write_bytes(b"0")
    show(f"cache of {ENTRIES:,} entries, writing one more", f"{fastest(put) * 10:.2f} ms")
    show("  at the start of a run", f"{fastest(cache.tidy) * 1000:.2f} ms")
    show("  listing it, as when it is full", f"{fastest(cache.entries, 1):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        checking(Path(sys.argv[1]) if sys.argv[1:] else Path(scratch, "study"))
        upkeep(Path(scratch, "cache"))
