"""What each of the manifest's inputs holds, as far as the choice of lanes depends on it."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._extraction.signals import Signals
from cuefuse._init.kinds import COLUMNS, FileKind
from cuefuse._init.rows import ManifestRow
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import Spec
from cuefuse._study.config import AUTO, LaneConfig
from cuefuse._study.lanes import Lane
from cuefuse._study.routes import Router, all_steps
from cuefuse.errors import CuefuseError
from cuefuse.signals import Video, Waveform

# So many files of an input, spread through the manifest, are asked for their length.
MAX_HEADERS = 24
# So many videos are asked for their rate and size.
MAX_VIDEOS = 5
# A tracker may drop this share of the frames. Usual rates, such as 24 and 25, differ by more.
SAME_LENGTH = 0.03


@dataclass(frozen=True)
class Material:
    """The files in one `column` of the manifest's `rows`, whose paths lead from `out`."""

    column: str
    kind: FileKind
    rows: Sequence[ManifestRow]
    out: Path
    registry: Registry

    @cached_property
    def paths(self) -> list[Path]:
        """Its files, each once."""
        rows = [] if self.kind.in_cells else self.rows
        return list(dict.fromkeys(self.path_of(row) for row in rows if self.column in row.inputs))

    def path_of(self, row: ManifestRow) -> Path:
        """Give the file of a row that has one."""
        return self._located(row.inputs[self.column])

    def _located(self, cell: str) -> Path:
        # `out` may not exist yet, and then no path leads through it.
        return Path(os.path.normpath(self.out / cell))

    @cached_property
    def coverage(self) -> float:
        """The share of the rows that have a file."""
        return sum(bool(row.inputs.get(self.column)) for row in self.rows) / len(self.rows)

    @cached_property
    def long_seconds(self) -> float:
        """The length that a quarter of the rows' sound reaches, by their spans or the headers; 0 where none tells."""
        lengths = [float(row.span["stop"]) - float(row.span["start"]) for row in self.rows if row.span]
        if not lengths:
            router = Router(self.registry, {}, self.out)
            for path in self.paths[:: math.ceil(len(self.paths) / MAX_HEADERS)]:
                with suppress(Exception):  # As in a run, a failure of `duration` tells nothing.
                    lengths.append(float(router.route(path, Waveform)[0].build().duration(path)))
        return float(np.quantile(lengths, 0.75)) if lengths else 0.0

    @property
    def tells_turns(self) -> bool:
        """Whether every row has a transcript with times and several speakers."""
        return self.kind.timed and all(f"{self.column}.speaker" in row.inputs for row in self.rows)

    @cached_property
    def options_from_video(self) -> dict[str, Any]:
        """What its reader lacks, if the rows' videos tell it: they agree, and have as many frames as these files."""
        video = COLUMNS[Video]
        rows = [row for row in self.rows if self.kind.lacks and self.column in row.inputs and video in row.inputs]
        found = []
        for row in rows[:: len(rows) // MAX_VIDEOS + 1]:
            try:
                footage = self._read(self._located(row.inputs[video]), Video, {})
                height, width = next(iter(footage)).shape[:2]
                rate = (len(footage.times) - 1) / (np.ptp(footage.times) or math.inf)
                told = {"rate": round(float(rate), 2), "image_size": [width, height]}
                found.append({name: told[name] for name in self.kind.lacks})
                points = self._read(self.path_of(row), self.kind.signals[0], found[-1])
            except CuefuseError:
                return {}
            if not math.isclose(np.ptp(points.times), np.ptp(footage.times), rel_tol=SAME_LENGTH):
                return {}
        return found[0] if found and all(each == found[0] for each in found) else {}

    def _read(self, path: Path, signal: type, options: dict[str, Any]) -> Any:
        return Signals(path).at(Router(self.registry, options, self.out).route(path, signal))

    def missing_libraries(self, settings: Mapping[str, Any]) -> str:
        """Say why a lane with these settings cannot run with the installed libraries, or nothing if it can."""
        return next(filter(None, (spec.missing_libraries() for spec in self.weighted(settings))), "")

    def weighted(self, settings: Mapping[str, Any]) -> list[Spec]:
        """List the components with pretrained weights that a lane with these settings would run on the files."""
        specs: list[Spec] = []
        # What is wrong with a lane is for `check` to say.
        with suppress(CuefuseError):
            lane = Lane.resolve(self.column, LaneConfig.model_validate(settings), self.registry, self.out)
            specs.append(lane.classifier)
            for extractor in lane.extractors:
                specs.append(extractor.spec)
                if self.kind.in_cells:
                    continue
                specs += all_steps(extractor.route(self.paths[0]))
                if lane.config.segments == AUTO:
                    specs += all_steps(extractor.router.route_to_turns(self.paths[0]))
        return [spec for spec in specs if spec.weights]
