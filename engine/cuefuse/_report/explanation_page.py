"""Filling the template of an explanation."""

import base64
import hashlib
from functools import partial
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cuefuse import _notebook as notebook
from cuefuse._report import explanation_charts as charts
from cuefuse._report import formats
from cuefuse._report.explanation_cues import has_value, quantity, range_text, signed, strongest
from cuefuse._report.explanation_media import Media
from cuefuse._report.templating import environment
from cuefuse._study.recording import Recording, on_disk
from cuefuse.errors import UnreadableFile, listing

if TYPE_CHECKING:
    from cuefuse._explanation import Explanation

# As many as are read at a glance. The explanation's tables have them all.
MAX_CLASSES, MAX_MOMENTS, MAX_CUES = 6, 6, 12


def render(explanation: "Explanation") -> str:
    """The explanation as one HTML page, with its styles, its script and the recording inside it."""
    with on_disk([explanation.recording]) as (recording,):
        return _render(explanation, recording)


def _render(explanation: "Explanation", recording: Recording) -> str:
    prediction, model = explanation.prediction, explanation.model
    templates = environment()
    templates.filters |= {
        "figure": partial(formats.figure, digits=2),
        "signed": signed,
        "quantity": quantity,
        "range_text": range_text,
        "sentence": partial(_sentence, recording=recording),
        "clock": charts.clock,
    }
    templates.tests["measured"] = has_value
    templates.globals |= {
        "m": model.figures | {mark: bool(model.figures.get(mark)) for mark in notebook.MARKS},
        "share": _share,
        "MAX_CLASSES": MAX_CLASSES,
    }
    media, clip = _with_clip(Media.of(model.study, recording))
    script = files("cuefuse._report").joinpath("templates/explanation.js").read_text("utf-8")
    moments, words = explanation.moments, explanation.words
    axis = _axis(media, moments)
    ranked = strongest(explanation.features)
    cues = [cue | {"places": _range_places(cue)} for cue in ranked.head(MAX_CUES).to_dict("records")]
    turns = _transcripts(words)
    return templates.get_template("explanation.html").render(
        name=_name(recording),
        title=model.study.config.title,
        prediction=prediction,
        classes=sorted(prediction.probabilities.items(), key=lambda pair: -pair[1]),
        notes=explanation.lanes.set_index("lane")["note"].dropna().to_dict(),
        typical=explanation.lanes["typical"].sum(),
        lane_reach=max(abs(result.contribution or 0) for result in prediction.modalities.values()),
        media=media,
        axis=axis,
        outline=charts.outline(media.sound, axis) if media and media.sound and axis else None,
        moments={lane: own.to_dict("records") for lane, own in moments.sort_values("start").groupby("lane")},
        strongest=strongest(moments).head(MAX_MOMENTS).to_dict("records"),
        moment_reach=moments["contribution"].abs().max(),
        turns=turns,
        timed_words=words["start"].notna().any(),
        word_reach=max((abs(word["contribution"]) for _, own in turns for _, said in own for word in said), default=0),
        cues=cues,
        ranged=any(cue["places"] for cue in cues),
        lacks_ranges=_lacks_ranges(explanation.features),
        rest=ranked["contribution"].iloc[MAX_CUES:],
        methods=explanation.methods,
        missing=[each.name for each in recording.inputs.values() if isinstance(each, Path) and not each.exists()],
        clip=base64.b64encode(clip).decode(),
        script=script,
        # The page's policy lets only the script with this digest run.
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _with_clip(media: Media | None) -> tuple[Media | None, bytes]:
    """The media that can be played, and its clip. A picture that proves damaged as it is decoded is left out."""
    if media is None:
        return None, b""
    from cuefuse._report.explanation_clip import clip

    try:
        return media, clip(media)
    except UnreadableFile:
        return _with_clip(Media(None, media.sound) if media.picture and media.sound else None)


def _name(recording: Recording) -> str:
    """The recording's id, or else its files' names, without the folders that they lie in."""
    names = dict.fromkeys(source.name for source in recording.inputs.values() if isinstance(source, Path))
    return recording.id or listing(names) or "A recording"


def _axis(media: Media | None, moments: pd.DataFrame) -> charts.Axis | None:
    """A time line that holds the media and every moment, or None where nothing has a time."""
    times = [*moments["start"], *moments["stop"], *((media.start, media.stop) if media else ())]
    return charts.Axis(min(times), max(times)) if len(set(times)) > 1 else None


def _lacks_ranges(features: pd.DataFrame) -> bool:
    """Whether named features have values but none has a range, as in a model of format 1 or 2."""
    named = features[features["kind"] == "feature"].dropna(subset="value")
    return bool(len(named) and named["low"].isna().all())


def _range_places(cue: dict[Any, Any]) -> dict[str, float] | None:
    if cue["kind"] != "feature":
        return None
    return charts.range_places(cue["value"], cue["low"], cue["median"], cue["high"])


def _transcripts(words: pd.DataFrame) -> list[tuple[list[str], list[tuple[str, list[Any]]]]]:
    """Each transcript: the lanes that read it, and its turns, each a speaker and their words.

    Lanes that read the same words share a transcript, in which their contributions are added.
    """
    alike: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for _, own in words.groupby("lane", sort=False):
        alike.setdefault(tuple(own["word"]), []).append(own)
    transcripts = []
    for tables in alike.values():
        total = np.nansum([table["contribution"].to_numpy(float) for table in tables], axis=0)
        table = tables[0].fillna({"speaker": ""}).assign(contribution=total, timed=tables[0]["start"].notna())
        turns = groupby(table.to_dict("records"), key=lambda word: word["speaker"])
        transcripts.append(([own["lane"].iloc[0] for own in tables], [(who, list(said)) for who, said in turns]))
    return transcripts


def _share(value: float, reach: float) -> float:
    """The size of a value, as a percentage of `reach`."""
    return round(100 * abs(value) / reach, 1) if reach else 0.0


def _sentence(text: str, recording: Recording) -> str:
    """A reason as a sentence, without the folders of the recording's files. A name at its start keeps its case."""
    for source in recording.inputs.values():
        if isinstance(source, Path):
            text = text.replace(str(source), source.name)
    begins_with_word = text.split(" ")[0].isalpha()
    return (text[:1].upper() + text[1:] if begins_with_word else text).rstrip(".") + "."
