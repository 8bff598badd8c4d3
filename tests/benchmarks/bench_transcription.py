"""Transcribing: word error rate, and CPU time beside faster-whisper with the same model on one thread.

Arguments: the parts to run, of `trial`, `short`, `hour` and `stream` (by default all), and `--model NAME`.
"""

import argparse
import re
import resource
import time
from collections import Counter

import numpy as np
import pandas as pd

import cuefuse
from cuefuse.threads import with_cores
from cuefuse_voice.onnx import runtime
from cuefuse_voice.recogniser import DEFAULT_MODEL, MODEL, Recogniser
from cuefuse_voice.whisper_conversion import converted
from measuring import DATA, show

TRIAL = DATA / "real-life-trial"
FILLER = re.compile(r"u+h*m+|u+h+|a+h+|a+h*m{2,}|e+h+|e+r+m*|h*m{2,}|h+m+")


def plain_words(text):
    """In lower case, without punctuation and fillers. Numbers are not spelt out, so "10" for "ten" is an error."""
    words = re.findall(r"[\w']+", text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    return [word for word in words if not FILLER.fullmatch(word)]


def word_error_rate(references, heard):
    """Words substituted, dropped or inserted in all the texts, over the references' words."""
    errors = total = 0
    for reference, text in zip(map(plain_words, references), map(plain_words, heard), strict=True):
        row = list(range(len(text) + 1))
        for number, wanted in enumerate(reference, start=1):
            above, row = row, [number]
            for index, word in enumerate(text):
                row.append(min(above[index] + (word != wanted), above[index + 1] + 1, row[-1] + 1))
        errors, total = errors + row[-1], total + len(reference)
    return errors / total


def timed(work, sounds):
    began = time.process_time()
    results = [work(sound) for sound in sounds]
    return results, time.process_time() - began


def peers(model):
    """faster-whisper with word times and one beam: as it comes, and at its fastest, batched and with its detector."""
    runtime()
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    plain = WhisperModel(str(converted(MODEL.weights(model))), "cpu", compute_type="int8", cpu_threads=1)

    def transcriber(pipeline):
        def transcribe(sound):
            segments, _ = pipeline.transcribe(sound.resample(16_000).samples, beam_size=1, word_timestamps=True)
            return "".join(segment.text for segment in segments)

        return transcribe

    batched = BatchedInferencePipeline(plain)
    return {"faster-whisper": transcriber(plain), "faster-whisper, batched": transcriber(batched)}


def compare(name, recogniser, sounds, every, references=None):
    """Transcribe all the sounds. The peers get one in `every`, and are compared on those."""
    results = [timed(recogniser.convert, [sound]) for sound in sounds]
    texts, seconds = [text for (text,), _ in results], [cost for _, cost in results]
    speed = sum(sound.duration for sound in sounds) / sum(seconds)
    show(f"{name}: {len(sounds)} clips, times real time", f"{speed:.1f}")
    show(f"{name}: languages", Counter(text.language for text in texts).most_common(4))
    show(f"{name}: clips without words", sum(not text.words for text in texts))
    heard = [text.text for text in texts]
    if references:
        show(f"{name}: word error rate", f"{word_error_rate(references, heard):.3f}", "at most 0.21")
    for peer, transcribe in peers(recogniser.model).items() if every else ():
        theirs, cost = timed(transcribe, sounds[::every])
        ours = sum(seconds[::every])
        show(f"{name}: CPU s of {peer} / ours, {len(theirs)} clips", f"{cost:.1f} / {ours:.1f} = {cost / ours:.1f}", 2)
        if references:
            rates = (f"{word_error_rate(references[::every], each):.3f}" for each in (theirs, heard[::every]))
            show(f"{name}: word error rate of {peer} / ours", " / ".join(rates))


def solo_clips():
    """The trial's rows in which nobody else speaks."""
    rows = pd.read_csv(TRIAL / "manifest.csv").itertuples()
    return [row for row in rows if set(pd.read_csv(TRIAL / row.turns).speaker) == {"subject"}]


def trial(recogniser, every):
    rows = solo_clips()
    sounds = [cuefuse.read(TRIAL / row.audio, cuefuse.Waveform) for row in rows]
    compare("trial", recogniser, sounds, every, [(TRIAL / row.transcript).read_text("utf-8") for row in rows])


def short(recogniser, every):
    paths = sorted((DATA / "emodb" / "audio").iterdir())
    compare("emodb", recogniser, [cuefuse.read(path, cuefuse.Waveform) for path in paths], 8 * every)


def hour(recogniser, every):
    """The trial's clips end to end, over and over, at 48 kHz."""
    paths = sorted((TRIAL / "clips").iterdir())
    blocks = (cuefuse.read(path, cuefuse.Waveform).resample(48_000).samples for path in 2 * paths)
    sound = cuefuse.Waveform.from_blocks(blocks, 48_000)
    for minutes in (6, 60):
        (text,), seconds = timed(recogniser.convert, [sound.cut(0, 60 * minutes)])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        show(f"{minutes} minutes, {len(text.words)} words", f"{seconds:.0f} CPU s, {peak:.2f} GB", "linear, under 2 GB")


def stream(recogniser, every):
    """A stream converts each window by itself."""
    sound = cuefuse.read(TRIAL / solo_clips()[0].audio, cuefuse.Waveform)
    for window in (3, 10, 30):
        _, seconds = timed(recogniser.convert, [sound.cut(start, start + window) for start in np.arange(5) * 7])
        show(f"CPU seconds for a window of {window} s", f"{seconds / 5:.2f}")


def main():
    parts = {part.__name__: part for part in (hour, trial, short, stream)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--every", type=int, default=3, help="the peers get one clip in so many; 0 for none")
    arguments = parser.parse_args()
    recogniser = Recogniser(arguments.model)
    recogniser.convert(cuefuse.read(DATA / "conversation" / "phone_call.wav", cuefuse.Waveform).cut(8, 12))
    for name in arguments.parts:
        parts[name](recogniser, arguments.every)


if __name__ == "__main__":
    with_cores(1, main)
