"""How often the converter `subject-finder` has a head, and what it costs beside decoding. Takes five minutes."""

import time

import numpy as np

import cuefuse
from cuefuse.threads import with_cores
from cuefuse_pose.subject.converter import SubjectFinder
from measuring import DATA, show

finder = SubjectFinder()


def measure(video):
    """Frames, those with the subject's head, whether the subject was a guess, and CPU seconds."""
    session, pieces, seconds = finder.session(), [], 0.0
    try:
        for chunk in [*video.chunks(), None]:
            began = time.process_time()
            pieces.append(session.finish() if chunk is None else session.push(chunk))
            seconds += time.process_time() - began
    except cuefuse.NoSignal:
        return len(video), 0, False, seconds
    subject = cuefuse.Subject.join([piece for piece in pieces if piece])
    return len(video), np.isfinite(subject.heads[:, 0]).sum(), subject.guessed.any(), seconds


def videos(folder):
    for path in sorted((DATA / folder).iterdir()):
        try:
            yield cuefuse.read(path, cuefuse.Video)
        except cuefuse.NoSignal:
            continue


for folder in ("emotion-av/videos", "real-life-trial/clips"):
    rows = with_cores(1, lambda folder=folder: [measure(video) for video in videos(folder)])
    frames, heads, guessed, seconds = np.array(rows, float).T
    show(f"{folder}: videos with a subject", f"{np.count_nonzero(heads)} of {len(heads)}")
    show("  where it was a guess", int(guessed.sum()))
    show("  frames with the subject's head", f"{heads.sum() / frames.sum():.1%}")
    show("  CPU ms a frame in the median video", f"{1000 * np.median(seconds / frames):.2f}", "0.6")
    show("  and over all frames", f"{1000 * seconds.sum() / frames.sum():.2f}")
