"""Whether an input suits a modality, by what the modality's judge makes of a few seconds of a few of its files."""

import pkgutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from itertools import compress
from threading import Thread
from typing import Any

import numpy as np

from cuefuse._check.copies import total_bytes
from cuefuse._check.downloads import downloads_ahead
from cuefuse._extraction.signals import Signals
from cuefuse._init.kinds import MAX_TRIED_BYTES
from cuefuse._init.material import Material
from cuefuse._init.notes import Notes
from cuefuse._init.rows import ManifestRow
from cuefuse._registry.instances import InstancePool, pooled
from cuefuse._registry.presets import Preset
from cuefuse._registry.registry import describe
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Route, Router, all_steps
from cuefuse.errors import CuefuseError, NoSignal
from cuefuse.signals import Video, Waveform
from cuefuse.signals.timed import extent
from cuefuse.signals.video import shrink
from cuefuse.weights import WeightsError, fetch

# Most of these samples decide, so three are enough where they agree.
MAX_SAMPLES = 5
# Seconds of a sample: three strides of a walk. A file that is shorter than the least tells nothing.
SAMPLE_SECONDS, MIN_SAMPLE_SECONDS = 4.0, 1.0
# Of a video, about this many frames a second are kept, with at most this many pixels on their longer side.
SAMPLE_RATE, MAX_SIDE = 10, 1920
# Weights up to this size are fetched to look at the files, if that is done in the time that it takes at 20 Mbit/s.
MAX_FETCHED_BYTES, MAX_FETCH_SECONDS = 50_000_000, 20


@dataclass
class Votes:
    """How many samples `suited` a modality, and why each of the others did not."""

    suited: int = 0
    reasons: list[str] = field(default_factory=list)

    @property
    def settled(self) -> bool:
        """Whether further samples could change nothing."""
        return 2 * max(self.suited, len(self.reasons)) > MAX_SAMPLES

    @property
    def objection(self) -> str:
        """Why the modality should only be offered, or nothing if it suits at least half of the samples."""
        if self.suited >= len(self.reasons):
            return ""
        reason = Counter(self.reasons).most_common(1)[0][0].rstrip(".")
        return (
            f"It did not suit {len(self.reasons)} of {self.suited + len(self.reasons)} samples of the files: {reason}."
        )


def judged(material: Material, presets: Sequence[Preset], pretrained: bool, notes: Notes) -> dict[str, str]:
    """Show samples of an input to the modalities' judges.

    Args:
        material: The input.
        presets: Modalities that can read it, and have a judge.
        pretrained: Whether converters with pretrained weights may be used.
        notes: Is told what kept a modality from being judged.

    Returns:
        By name, the objection to each modality that could be judged. It is empty if the modality suits.
    """
    router = Router(material.registry, material.options_from_video, material.out)
    rows = [row for row in material.rows if material.column in row.inputs and material.paths]
    samples = (_sample(material, row, place, router) for row, place in (_places(rows) if presets and rows else ()))
    routes: dict[str, Route] | None = None
    votes = {preset.name: Votes() for preset in presets}
    with pooled(InstancePool()):
        for sample in samples:
            if sample is None:
                continue
            if routes is None:
                routes = _runnable(_routes(sample, presets, router), pretrained, notes)
            signals = Signals(sample)
            for preset in presets:
                if preset.name in routes and not votes[preset.name].settled:
                    _vote(preset, signals, routes[preset.name], votes[preset.name], notes)
            if all(votes[name].settled for name in routes):
                break
    return {name: each.objection for name, each in votes.items() if each.suited or each.reasons}


def _vote(preset: Preset, signals: Signals, route: Route, votes: Votes, notes: Notes) -> None:
    judge: Any = preset.modality.judge
    try:
        judge = pkgutil.resolve_name(judge) if isinstance(judge, str) else judge
        judge(signals.at(route))
        votes.suited += 1
    except NoSignal as error:
        votes.reasons.append(str(error))
    except Exception as error:  # A draft is worth having, whatever a plugin does.
        notes.doubt("Could not judge whether the files suit", [f"{preset.name} ({describe(error)})"])


def _places(rows: Sequence[ManifestRow]) -> list[tuple[ManifestRow, float]]:
    """Rows from all through the manifest, each with the share of it at which to look.

    Any first few are spread too. A row is looked at in its middle, unless there are so few that it serves twice.
    """
    shares = [(0.5 + 2 * number) % MAX_SAMPLES / MAX_SAMPLES for number in range(MAX_SAMPLES)]
    places = [divmod(share * len(rows), 1) for share in shares]
    return [(rows[int(number)], 0.5 if len(rows) >= MAX_SAMPLES else within) for number, within in places]


def _sample(material: Material, row: ManifestRow, place: float, router: Router) -> Any:
    """A few seconds of a row's file as it is read, or None if they cannot be had quickly."""
    path, kind = material.path_of(row), material.kind.signals[0]
    with suppress(CuefuseError, OSError):
        if kind not in (Video, Waveform) and total_bytes(path) > MAX_TRIED_BYTES:
            return None
        signal = Signals(path).at(router.route(path, kind))
        ends = extent(signal)
        if ends is None:
            return signal
        start, stop = ends
        if row.span:
            offset = float(row.inputs.get(f"{material.column}.offset") or 0)
            start, stop = max(start, float(row.span["start"]) - offset), min(stop, float(row.span["stop"]) - offset)
        if stop - start < MIN_SAMPLE_SECONDS:
            return None
        start += place * max(stop - start - SAMPLE_SECONDS, 0)
        signal = signal.cut(start, min(start + SAMPLE_SECONDS, stop))
        return _thinned(signal) if isinstance(signal, Video) else signal
    return None


def _thinned(video: Video) -> Video:
    kept = np.diff(np.rint(video.times * SAMPLE_RATE), prepend=-np.inf) > 0
    return Video([shrink(image, MAX_SIDE) for image in compress(video, kept)], video.times[kept])


def _routes(sample: Any, presets: Sequence[Preset], router: Router) -> dict[str, Route]:
    """By name, the route to each modality's signal that can be made of the sample."""
    routes = {}
    for preset in presets:
        with suppress(CuefuseError):
            routes[preset.name] = router.route(sample, preset.reads)
    return routes


def _runnable(routes: dict[str, Route], pretrained: bool, notes: Notes) -> dict[str, Route]:
    """The routes whose weights are wanted and at hand, after fetching any that are small."""
    routes = {
        name: route for name, route in routes.items() if not any(step.missing_libraries() for step in all_steps(route))
    }
    steps = {name: all_steps(route) for name, route in routes.items()}
    if not pretrained:
        return {name: route for name, route in routes.items() if not any(step.weights for step in steps[name])}
    # They are fetched together, as one download may hold the weights of many.
    small = [step for own in steps.values() if _download_bytes(own) <= MAX_FETCHED_BYTES for step in own]
    if downloads_ahead(small):
        # A network that drops packets in silence would hold up the draft for minutes.
        fetching = Thread(target=copy_context().run, args=(_try_fetching, small), daemon=True)
        fetching.start()
        fetching.join(MAX_FETCH_SECONDS)
    missing = {name: downloads_ahead(own) for name, own in steps.items()}
    notes.doubt(
        "Lanes were chosen without a look at the files, for want of these weights",
        (str(download) for downloads in missing.values() for download in downloads),
    )
    return {name: route for name, route in routes.items() if not missing[name]}


def _download_bytes(steps: Sequence[Spec]) -> float:
    sizes = {download.name: download.size or np.inf for download in downloads_ahead(steps)}
    return sum(sizes.values())


def _try_fetching(steps: Sequence[Spec]) -> None:
    with suppress(WeightsError):
        fetch(*(each for step in steps for each in step.weights))
