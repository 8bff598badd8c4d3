"""Finding out before any long work whether a model could be saved."""

import io
from contextlib import suppress
from typing import Any

import numpy as np

from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse._fusion.trainer import fit_rule
from cuefuse._learning.lane_model import LaneModel, Targets
from cuefuse._model.estimators import Packer, state_of
from cuefuse._registry.spec import Spec
from cuefuse._storage import archive
from cuefuse._study.lanes import Lane
from cuefuse._study.study import Study
from cuefuse.errors import CuefuseError, ModelError
from cuefuse.features import Features

# Enough made-up recordings for a classifier's own five-fold split, and few enough to fit at once.
ROWS, STEPS = 40, 8
_Y = np.arange(ROWS) % 2


def check_savable(study: Study) -> None:
    """Save the options, and each light component fitted on made-up data. One that refuses such data passes."""

    def write(what: str, state: dict[str, Any], packer: Packer | None = None) -> None:
        try:
            archive.write(io.BytesIO(), state, packer.pack if packer else None)
        except (TypeError, ModelError) as error:
            raise ModelError(f"{what} would stop the model from being saved: {error}") from None

    write("An option", study.spelt_out())
    packer, lanes = Packer(study.registry), {each.classifier: each for lane in study.lanes for each in lane.variants}
    for spec in (*lanes, study.rule):
        if spec.abilities.gives_state != spec.abilities.takes_state:
            raise ModelError(f"The {spec.component} cannot be saved: it needs both get_state and set_state.")
        if not spec.abilities.gives_state:
            write(f"The {spec.component}", state_of(spec, spec.build()), packer)
        fitted = None
        with suppress(CuefuseError):
            if spec.abilities.learns and not spec.heavy:
                fitted = _classifier(lanes[spec]) if spec in lanes else _fuser(spec, tuple(study.config.modalities))
        if fitted is not None:
            write(f"The {spec.component}", state_of(spec, fitted), packer)


def _classifier(lane: Lane) -> Any:
    names = ("a", "b", "c")
    series = np.random.default_rng(0).random((ROWS, STEPS, len(names))) + _Y[:, None, None]
    parts = (Features(dict(zip(names, s[0], strict=True)), s, times=np.arange(STEPS), columns=names) for s in series)
    items = [Features.combine({lane.extractors[0].key: part}) for part in parts] if lane.takes_features else None
    rows = np.arange(ROWS)
    data = LaneData(ROWS, {"": (names, names)}, rows, series[:, 0], Counts.of([]), items, {})
    return LaneModel.fit(lane.classifier, data, rows, Targets(("no", "yes"), _Y, rows // 2), seed=0).estimator


def _fuser(spec: Spec, lanes: tuple[str, ...]) -> Any:
    probabilities = np.random.default_rng(0).dirichlet([1, 1], (ROWS, len(lanes)))
    return fit_rule(spec, 0, lanes, probabilities, _Y, np.ones(ROWS), np.arange(ROWS))
