"""Make small synthetic files on which to try a recipe. No real person is in them, and their cues are invented."""

import argparse
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

SOUND_RATE, FRAME_RATE = 16_000, 5
NAMES = "Ann Lee", "Ben Roy", "Cem Ak", "Dee Fox", "Eva Kim", "Fay Orr", "Gus Day", "Hal Wu"
WORDS = {
    "lie": ["honestly", "I", "never", "really", "went", "there", "that", "evening", "you", "know"],
    "truth": ["we", "walked", "to", "the", "station", "at", "six", "and", "I", "went", "home"],
}


def voice(pitch, seconds, random):
    """A humming voice at about `pitch` Hz, in four syllables a second."""
    times = np.arange(round(seconds * SOUND_RATE)) / SOUND_RATE
    phase = 2 * np.pi * pitch * times + 8 * np.sin(5 * times + random.uniform(0, 7))
    harmonics = sum(np.sin(number * phase) / number for number in range(1, 7))
    return 0.2 * harmonics * np.sin(4 * np.pi * times) ** 2 + random.normal(0, 0.005, len(times))


def write_media(path, sound):
    """Write the sound, and into an .mp4 also a grey picture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        track = container.add_stream("pcm_s16le" if path.suffix == ".wav" else "aac", SOUND_RATE, layout="mono")
        if path.suffix == ".mp4":
            video = container.add_stream("libx264", FRAME_RATE, {"threads": "1"}, width=64, height=36)
            for _ in range(len(sound) * FRAME_RATE // SOUND_RATE):
                container.mux(video.encode(av.VideoFrame.from_ndarray(np.full((36, 64, 3), 128, np.uint8))))
            container.mux(video.encode(None))
        frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
        frame.rate, frame.time_base, frame.pts = SOUND_RATE, Fraction(1, SOUND_RATE), 0
        container.mux(track.encode(frame) + track.encode(None))


def zoom(folder, random):
    """Two meetings a person, as Zoom's cloud names its files. A lie has a higher voice and other words."""
    for day, name in enumerate(NAMES, start=1):
        own = random.uniform(170, 200)
        for hour, label in enumerate(random.permutation(list(WORDS)), start=14):
            stem = folder / f"P{day:02}_{label}" / f"GMT202403{day:02}-{hour}0000_Recording"
            sound = np.r_[voice(110, 1, random), voice(own + 20 * (label == "lie"), 3, random)]
            write_media(Path(f"{stem}_640x360.mp4"), sound)
            write_media(Path(f"{stem}.m4a"), sound)
            answer = " ".join(random.choice([*WORDS["lie"], *WORDS["truth"], *WORDS[label]], 12))
            cues = [
                "WEBVTT",
                "1\n00:00:00.000 --> 00:00:01.000\nSam Hill: Where were you?",
                f"2\n00:00:01.000 --> 00:00:04.000\n{name}: {answer}.\n",
            ]
            Path(f"{stem}.transcript.vtt").write_text("\n\n".join(cues), encoding="utf-8")


def sensors(folder, random):
    """A video and a wristband's skin conductance for each session, and a sheet of the answers."""
    rows = ["file,subject,start,stop,label,table.offset"]
    for number in range(1, 9):
        person, lead = f"P{number:02}", int(random.integers(2, 9))
        lies = random.permutation(4) % 2
        own = random.uniform(170, 200)
        write_media(folder / person / "camera.mp4", np.hstack([voice(own + 15 * lie, 3, random) for lie in lies]))
        # The wristband was started `lead` seconds before the camera, and measures four times a second.
        strain = np.r_[np.zeros(4 * lead), np.repeat(random.normal(lies, 0.4), 4 * 3)]
        conductance = random.uniform(2, 2.5) + 0.5 * strain + random.normal(0, 0.05, len(strain))
        np.savetxt(folder / person / "EDA.csv", [1_700_000_000 + 86_400 * number, 4, *conductance], "%.6f")
        for answer, lie in enumerate(lies):
            rows.append(f"{person},{person},{3 * answer},{3 * answer + 3},{'lie' if lie else 'truth'},{-lead}")
    (folder / "answers.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def ratings(folder, random):
    """Four clips a person, and a sheet of how nervous each sounded. A nervous voice is higher."""
    rows = ["file,subject,nervousness"]
    for number in range(1, 13):
        own = random.uniform(170, 190)
        for clip in range(1, 5):
            name, rating = f"P{number:02}_{clip}.wav", random.uniform(1, 7)
            write_media(folder / name, voice(own + 8 * random.normal(rating, 0.7), 1, random))
            rows.append(f"{name},P{number:02},{rating:.1f}")
    (folder / "ratings.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def main():
    makers = {maker.__name__: maker for maker in (zoom, sensors, ratings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=makers, help="The recipe, and the name of the new folder.")
    folder = Path(parser.parse_args().recipe)
    if folder.exists():
        parser.error(f"{folder} exists already")
    makers[folder.name](folder, np.random.default_rng(0))


if __name__ == "__main__":
    main()
