"""The speech features in words, each with its unit."""

from cuefuse_speech.mfcc import STATIC

PROSODY = {
    "pitch": ("Pitch of the voice", "Hz"),
    "pitch_median": ("Usual pitch of the voice", "Hz"),
    "pitch_low": ("Low end of the voice's pitch", "Hz"),
    "pitch_high": ("High end of the voice's pitch", "Hz"),
    "pitch_range": ("Range of the pitch, from its low end to its high end", "semitones"),
    "pitch_spread": ("Spread of the pitch, over its middle half", "semitones"),
    "pitch_change": ("How fast the pitch moves", "semitones/s"),
    "pitch_slope": ("Whether the pitch mostly rises or falls", "semitones/s"),
    "energy": ("Loudness", "dB"),
    "energy_change": ("How fast the loudness changes", "dB/s"),
    "voiced": ("The voice sounds", ""),
    "voiced_share": ("Share of the speech that is voiced", ""),
    "pause": ("Pausing", ""),
    "pause_rate": ("How often the speaker pauses", "a minute"),
    "pause_share": ("Share of the time spent in pauses", ""),
    "pause_length": ("Mean length of a pause", "s"),
    "syllable": ("Peaks of syllables", ""),
    "speech_rate": ("Rate of speech, with its pauses", "syllables/s"),
    "articulation_rate": ("Rate of speech, without its pauses", "syllables/s"),
}

# The first two coefficients have a plain meaning. Each later one follows a finer ripple of the spectrum.
_MEANINGS = {0: "level of the sound", 1: "tilt of the spectrum"}
_DIFFERENCES = {"": "", "_delta": "change in the ", "_delta2": "acceleration of the "}


def _coefficient(number: int, difference: str) -> str:
    words = difference + _MEANINGS.get(number, "shape of the spectrum")
    return f"{words.capitalize()} (MFCC {number})"


MFCC = {
    name + ending: (_coefficient(number, difference), "")
    for number, name in enumerate(STATIC)
    for ending, difference in _DIFFERENCES.items()
}
