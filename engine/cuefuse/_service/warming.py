"""Predicting on made-up recordings, so that the first client does not wait for imports, networks and compilation."""

import tempfile
import wave
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._engine import Engine
from cuefuse._registry.instances import borrowed
from cuefuse._registry.spec import Spec
from cuefuse._study.config import AUTO
from cuefuse._study.lanes import Lane, LaneExtractor
from cuefuse._study.recording import WHOLE
from cuefuse._study.routes import all_steps
from cuefuse.errors import CuefuseError
from cuefuse.signals import Skeleton, Table, Text, Video, Waveform
from cuefuse.weights import no_downloads

# The made-up recordings are short, and their sound has a rate that extractors resample.
SECONDS = 3
SAMPLE_RATE = 44_100
FRAME_RATE = 10


def warm(engine: Engine) -> None:
    """Load each lane's networks, and run it once on made-up inputs. Nothing is downloaded, and errors are ignored."""
    study = engine._trained.study
    segments = dict.fromkeys(study.columns.segments, WHOLE)
    with tempfile.TemporaryDirectory(prefix="cuefuse-") as folder:
        for lane in study.lanes:
            # Made-up sound holds no speech, so it never reaches a network that listens.
            for spec in _preloadable(lane):
                with suppress(Exception), no_downloads(), engine._runtime.active(), borrowed(spec) as instance:
                    instance.component.preload()
            kinds = {extractor.input: extractor.spec.cls.reads for extractor in lane.extractors}
            filmed = {extractor.input: Video for extractor in lane.extractors if _is_ready_for_video(extractor)}
            attempts = [kinds, kinds | filmed] if filmed else [kinds]
            for given in attempts:
                # A lane that wants other columns, or a signal of its own, has still imported most of what it needs.
                with suppress(Exception), no_downloads():
                    engine.predict({name: _made_up(kind, Path(folder)) for name, kind in given.items()} | segments)


def _preloadable(lane: Lane) -> list[Spec]:
    """Of its extractors, and the converters by which it takes sound or video, those that can load ahead."""
    specs = [extractor.spec for extractor in lane.extractors]
    for extractor, source in product(lane.extractors, (Waveform(np.zeros(1), SAMPLE_RATE), Video([], []))):
        with suppress(CuefuseError), no_downloads():
            route = extractor.route(source)
            if lane.config.segments == AUTO and isinstance(source, Waveform):
                route += extractor.router.route_to_turns(source)
            if not extractor.router.objection(route):
                specs += all_steps(route)
    return [spec for spec in specs if spec.abilities.preload]


def _is_ready_for_video(extractor: LaneExtractor) -> bool:
    """Whether it takes video without a download, which a service for motion capture would never need."""
    with suppress(CuefuseError):
        return all(step.has_weights for step in extractor.route(Video([], [])))
    return False


def _made_up(kind: type, folder: Path) -> Any:
    random = np.random.default_rng(0)
    times = np.arange(SECONDS * FRAME_RATE) / FRAME_RATE
    if kind is Waveform:
        path = folder / "sound.wav"
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes(random.integers(-3000, 3000, SECONDS * SAMPLE_RATE, np.int16).tobytes())
        return path
    if kind in (Table, Text):
        path = folder / "words.txt"
        path.write_text("one,two\n1,2\n", encoding="utf-8")
        return path
    if kind is Skeleton:
        from cuefuse.geometry import BODY, STANDARD

        return Skeleton(STANDARD + random.normal(0, 0.01, (len(times), *STANDARD.shape)), BODY, times)
    if kind is Video:
        return Video(random.integers(0, 256, (len(times), 96, 128, 3), np.uint8), times)
    return None
