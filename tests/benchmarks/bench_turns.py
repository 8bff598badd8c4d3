"""The diariser: whose speech it keeps as the subject's, and its time and memory on an hour.

Arguments choose among `trial`, `call`, `hour` and `acted`. The defaults were chosen on every second speaker of the
trial, and on the speakers of emodb that are not used here.
"""

import resource
import sys
import time
from itertools import cycle

import numpy as np
import pandas as pd

import cuefuse
from cuefuse_voice.diariser import Diariser
from measuring import DATA, show

TRIAL = DATA / "real-life-trial"
RATE = 16_000
DIARISER = Diariser()


def kept(turns, reference):
    """Rows for the subject and the others: the annotated seconds within the subject's turns, and all of them."""
    seconds = np.zeros((2, 2))
    for start, stop, speaker in reference:
        within = sum(ends - begins for begins, ends in turns.cut(start, stop).spans("subject"))
        seconds[int(speaker != "subject")] += within, stop - start
    return seconds


def shares(seconds):
    own, others = seconds[:, 0] / np.maximum(seconds[:, 1], 1e-9)
    return f"{own:.1%} of the subject's speech, {others:.1%} of others'"


def live(sound):
    session = DIARISER.session()
    parts = [session.push(sound.cut(start, start + 0.5)) for start in np.arange(0, sound.duration, 0.5)]
    return cuefuse.Turns.join([part for part in [*parts, session.finish()] if part])


def trial_clips():
    clips = pd.read_csv(TRIAL / "manifest.csv")
    clips["developed"] = clips["subject"].isin(sorted(set(clips["subject"]))[::2])
    clips["reference"] = [pd.read_csv(TRIAL / name).to_numpy().tolist() for name in clips["turns"]]
    return clips


def trial():
    clips = trial_clips()
    found = [cuefuse.read(TRIAL / name, cuefuse.Waveform) for name in clips["audio"]]
    seconds = np.array(list(map(kept, map(DIARISER.convert_whole, found), clips["reference"])))
    show("trial, the speakers developed on", shares(seconds[clips["developed"]].sum(axis=0)))
    show("trial, the other speakers", shares(seconds[~clips["developed"]].sum(axis=0)))
    show("trial, all", shares(seconds.sum(axis=0)), "at least 93%, at most 35%")
    wrong = seconds[:, 0, 0] < seconds[:, 0, 1] / 2
    show(f"trial, without the {wrong.sum()} clips whose subject was not guessed", shares(seconds[~wrong].sum(axis=0)))


def call():
    rows = map(str.split, (DATA / "conversation/phone_call.rttm").read_text().splitlines())
    names = {"speaker91": "subject", "speaker90": "other"}
    reference = [(float(row[3]), float(row[3]) + float(row[4]), names[row[7]]) for row in rows]
    turns = cuefuse.read(DATA / "conversation/phone_call.wav", cuefuse.Turns)
    show("phone call, of which overlap is left out", shares(kept(turns, reference)))


def interview(answers, questions, minutes):
    """A synthetic interview from two people's utterances. The one who asks is silent for a tenth of it."""
    random = np.random.default_rng(0)
    voices = {"other": cycle(questions), "subject": cycle(answers)}
    parts, reference, now = [], [], 0.0
    while now < 60 * minutes:
        for speaker, seconds in [("other", random.uniform(2, 8)), ("subject", random.uniform(5, 30))]:
            until = now + seconds
            while now < until and (speaker == "subject" or (questions and not 0.4 < now / 60 / minutes < 0.5)):
                parts += [next(voices[speaker]), np.zeros(random.integers(RATE // 10, RATE // 2), np.float32)]
                reference.append((now, now + len(parts[-2]) / RATE, speaker))
                now += (len(parts[-2]) + len(parts[-1])) / RATE
    noisy = (part + random.normal(0, 0.001, len(part)) for part in parts)
    return cuefuse.Waveform.from_blocks(noisy, RATE), reference


def hour():
    """From the two women of the untouched half who speak longest in one clip."""
    clips = trial_clips().query("not developed and sex == 'F'")
    clips["own"] = [[row[:2] for row in rows if row[2] == "subject"] for rows in clips["reference"]]
    clips["seconds"] = [sum(stop - start for start, stop in spans) for spans in clips["own"]]
    people = []
    for clip in clips.sort_values("seconds", ascending=False).drop_duplicates("subject")[:2].itertuples():
        sound = cuefuse.read(TRIAL / clip.audio, cuefuse.Waveform).resample(RATE)
        people.append([sound.cut(*span).samples * 0.05 / sound.samples.std() for span in clip.own])
    DIARISER.convert_whole(interview(*people, 0.1)[0])
    for name, work, minutes in [
        ("file", DIARISER.convert_whole, 10),
        ("file", DIARISER.convert_whole, 60),
        ("stream", live, 4),
    ]:
        sound, reference = interview(*people, minutes)
        began = time.process_time()
        turns = work(sound)
        seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        show(f"synthetic interview, {minutes} minutes as a {name}", shares(kept(turns, reference)))
        show("", f"{len(set(turns.speakers))} speakers, {seconds:.1f} CPU s, {peak:.2f} GB at most", "linear, 2 GB")


def acted():
    """Synthetic interviews of actors who share a microphone, calm or changing emotion with each sentence."""
    rows = pd.read_csv(DATA / "emodb/manifest.csv").sample(frac=1, random_state=0)

    def utterances(subject, calm):
        own = rows[(rows["subject"] == subject) & ((rows["label"] == "neutral") | (not calm))]
        return [cuefuse.read(DATA / "emodb" / name, cuefuse.Waveform).resample(RATE).samples for name in own["audio"]]

    pairs = {
        "one sex": [("s12", "s15"), ("s13", "s14"), ("s16", "s13")],
        "both sexes": [("s15", "s16"), ("s14", "s12")],
    }
    for calm in (True, False):
        for kind, people in pairs.items():
            made = [interview(utterances(one, calm), utterances(other, True), 2) for one, other in people]
            seconds = sum(kept(DIARISER.convert_whole(sound), reference) for sound, reference in made)
            show(f"emodb, {kind}, the subject {'calm' if calm else 'in four emotions'}", shares(seconds))
    alone = [interview(utterances(one, False), [], 2) for one in ("s12", "s14", "s16")]
    seconds = sum(kept(DIARISER.convert_whole(sound), reference) for sound, reference in alone)
    show("emodb, one speaker in four emotions", shares(seconds))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["hour", "trial", "call", "acted"]:
        {"trial": trial, "call": call, "hour": hour, "acted": acted}[name]()
