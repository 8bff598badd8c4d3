"""The model file: data only, so that loading one runs nothing from it."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from cuefuse._extraction.lane_data import FeatureNames
from cuefuse._extraction.setups import Setups
from cuefuse._files.atomic import atomic
from cuefuse._files.digests import file_digest
from cuefuse._fusion.calibration import Calibrator
from cuefuse._fusion.model import FittedRule, Fusion
from cuefuse._fusion.rater import Rater
from cuefuse._learning.lane_model import LaneModel
from cuefuse._learning.lengths import Length
from cuefuse._learning.norm_sizes import NormSizes
from cuefuse._learning.preparation import Preparation
from cuefuse._learning.preprocessor import Preprocessor
from cuefuse._learning.ranges import Ranges
from cuefuse._learning.typical import Typical
from cuefuse._learning.words import SparseWords
from cuefuse._model.estimators import Packer, restored, state_of
from cuefuse._model.migrations import upgraded_lanes, with_former_defaults
from cuefuse._model.model import Model
from cuefuse._registry.registry import Registry, describe
from cuefuse._registry.spec import Spec
from cuefuse._storage import archive
from cuefuse._study.config import Config
from cuefuse._study.forms import SignalForm
from cuefuse._study.lanes import Lane
from cuefuse._study.provenance import Provenance, check_weights, weight_digests
from cuefuse._study.study import Study
from cuefuse._version import __version__
from cuefuse.errors import CuefuseError, InputError, ModelError, listing
from cuefuse.weights import no_downloads

FORMAT = 3
# Lanes times classes, which a prediction holds and the file need not: a hundred lanes of ten thousand classes.
MAX_PROBABILITIES = 10**6
_HEADER = ("format", "cuefuse", "plugins", "config", "classes", "files", "figures")
_INPUT = TypeAdapter(tuple[Provenance, SignalForm | None, FiniteFloat | None])
_NORM, _SETUPS = TypeAdapter(NormSizes), TypeAdapter(Setups)
_Pair = tuple[float, float]
_Parts = tuple[tuple[str, ...], dict[str, FeatureNames], float | None, dict[tuple[int, ...], _Pair], list[_Pair]]


def save(path: Path, model: Model) -> None:
    """Write a model to `path`, whole or not at all."""
    study, fusion = model.study, model.fusion
    lanes = {
        name: {
            "layout": model.layouts[name],
            "seen": lane.seen,
            "unheard": lane.unheard,
            "columns": lane.preprocessor.columns,
            "words": lane.preprocessor.words,
            "shares": lane.shares,
            "preparation": lane.preprocessor.preparation and lane.preprocessor.preparation.state(),
            "sparse_words": lane.preprocessor.sparse_words and vars(lane.preprocessor.sparse_words),
            "ranges": lane.ranges and lane.ranges.state(),
            "typical": lane.typical and lane.typical.state(),
            "norm": model.norms.get(name),
            "setups": model.setups[name],
            "length": model.lengths.get(name),
            "estimator": None if lane.estimator is None else state_of(lane.spec, lane.estimator),
            "calibrator": vars(calibrator),
        }
        for (name, lane), calibrator in zip(model.classifiers.items(), fusion.calibrators, strict=True)
    }
    for trained in study.lanes:
        lanes[trained.name] |= _inputs(trained)
    # Pools may share one fuser. A pool without any is the plain mean.
    fusers = {id(pool.fuser): pool.fuser for pool in fusion.pools.values() if pool.spec}
    pools = [
        {"lanes": key, "floor": p.floor, "sharpness": p.sharpness, "fuser": p.spec and list(fusers).index(id(p.fuser))}
        for key, p in fusion.pools.items()
    ]
    state = {
        "format": FORMAT,
        "cuefuse": __version__,
        "plugins": study.versions(),
        "config": study.spelt_out(),
        "classes": list(model.classes),
        "files": model.files,
        "figures": model.figures,
        "lanes": lanes,
        "fusion": {
            "fusers": [state_of(study.rule, fuser) for fuser in fusers.values()],
            "pools": pools,
            "priors": fusion.priors,
            "calibrated": fusion.calibrated,
            "threshold": fusion.threshold,
            "rater": fusion.rater and fusion.rater.state(),
            "unused_inputs": list(study.unused_inputs),
        },
    }
    with atomic(path) as file:
        archive.write(file, state, Packer(study.registry).pack)


@no_downloads()
def load(path: Path, registry: Registry) -> Model:
    """Read a model of any format, with the components that `registry` has.

    Raises:
        ModelError: The file is missing, damaged or of a newer format, or needs a plugin or file that is not there.
    """
    if not path.is_file():
        raise ModelError(f"There is no model file {path}.")
    try:
        header = archive.read(path, only=_HEADER)
        if header["format"] > FORMAT:
            raise ModelError(
                f"It has the newer format {header['format']}, from cuefuse {header.get('cuefuse')}; "
                f"this release reads up to format {FORMAT}. Upgrade cuefuse."
            )
        new_paths = {saved: _find(Path(saved), content, path.parent) for saved, content in header["files"].items()}
        config = Config.parse(with_former_defaults(_moved(header["config"], new_paths), registry), "its config")
        try:
            study = Study.resolve(config, path.absolute().parent, registry, saved=True)
        except InputError as error:
            plugins = listing(f"{name} {version}".strip() for name, version in header["plugins"].items())
            raise ModelError(f"{error}\nIt was trained with the plugins {plugins}. Install those missing.") from None
        header["files"] = {new_paths[saved]: content for saved, content in header["files"].items()}
        saved = header | archive.read(path, Packer(registry).unpack, only=("lanes", "fusion"))
        return _checked(_model(study, saved | {"lanes": upgraded_lanes(saved)}))
    except CuefuseError as error:
        raise ModelError(f"{path} cannot be loaded. {error}") from error
    except archive.DAMAGE as error:
        raise ModelError(f"{path} is damaged, cut short or not a cuefuse model ({describe(error)}).") from error


def _components(lane: Lane) -> dict[str, Spec]:
    return {f"extractor {each.key}": each.spec for each in lane.extractors} | {"classifier": lane.classifier}


def _inputs(lane: Lane) -> dict[str, Any]:
    """What the lane knows of its training recordings, and of the weights that measured them."""
    inputs = {
        each.key: {"provenance": asdict(each.router.provenance or Provenance()), "form": each.form, "rate": each.rate}
        for each in lane.extractors
    }
    return {"inputs": inputs, "weights": {name: weight_digests(spec) for name, spec in _components(lane).items()}}


def _with_inputs(lane: Lane, saved: Mapping[str, Any]) -> Lane:
    """The lane with what `_inputs` gave."""
    for name, digests in saved["weights"].items():
        check_weights(_components(lane)[name], digests)
    extractors = []
    for extractor in lane.extractors:
        own = saved["inputs"][extractor.key]
        provenance, form, rate = _INPUT.validate_python((own["provenance"], own["form"], own["rate"]))
        extractors.append(extractor.trained(provenance, form, rate))
    return replace(lane, extractors=tuple(extractors))


def _model(study: Study, saved: Mapping[str, Any]) -> Model:
    classes, lanes, fusion = tuple(saved["classes"]), saved["lanes"], saved["fusion"]
    study = replace(study, lanes=tuple(_with_inputs(lane, lanes[lane.name]) for lane in study.lanes))
    study = study.ignoring(fusion.get("unused_inputs", ()))
    classifiers = {}
    for lane in study.lanes:
        own = lanes[lane.name]
        estimator = own["estimator"] and restored(lane.classifier, own["estimator"])
        preparation = own["preparation"] and Preparation.from_state(own["preparation"])
        sparse_words = own["sparse_words"] and SparseWords(**own["sparse_words"])
        classifiers[lane.name] = LaneModel(
            lane.classifier,
            len(classes),
            own["seen"],
            own["unheard"],
            Preprocessor(lane.classifier.abilities, own["columns"], own["words"], preparation, sparse_words),
            estimator,
            own["shares"],
            ranges=own["ranges"] and Ranges(**own["ranges"]),
            typical=Typical.from_state(own["typical"]) if own.get("typical") else None,
        )
    fusers = [restored(study.rule, state) for state in fusion["fusers"]]
    pools = {}
    for pool in fusion["pools"]:
        key, number = tuple(pool["lanes"]), pool["fuser"]
        if number is None:
            pools[key] = FittedRule(None)
        else:
            pools[key] = FittedRule(study.rule, fusers[number], pool["floor"], pool["sharpness"])
    calibrators = [Calibrator(**lanes[name]["calibrator"]) for name in classifiers]
    rater = Rater.from_state(fusion["rater"], len(classifiers), len(classes)) if fusion.get("rater") else None
    return Model(
        study,
        classes,
        {name: lanes[name]["layout"] for name in classifiers},
        classifiers,
        Fusion(calibrators, pools, fusion["priors"], fusion["calibrated"], fusion["threshold"], rater),
        saved["figures"],
        saved["files"],
        {name: Length(*lanes[name]["length"]) for name in classifiers if lanes[name]["length"]},
        {name: _NORM.validate_python(lanes[name]["norm"]) for name in classifiers if lanes[name]["norm"]},
        {name: _SETUPS.validate_python(lanes[name]["setups"]) for name in classifiers},
    )


def _checked(model: Model) -> Model:
    """A file that another program rewrote passes the zip's checksums, and would fail only when predicting."""
    fusion, size = model.fusion, len(model.classes)
    pools = {lanes: (pool.floor, pool.sharpness) for lanes, pool in fusion.pools.items()}
    parts = model.classes, model.layouts, fusion.threshold, pools, list(map(tuple, model.lengths.values()))
    try:
        TypeAdapter(_Parts).validate_python(parts, strict=True)
    except ValidationError as error:
        raise ValueError(f"{error.errors()[0]['input']!r:.60} is out of place") from None
    if len(model.classifiers) * size > MAX_PROBABILITIES:
        raise ValueError(f"its lanes times its classes are more than {MAX_PROBABILITIES:,}, which is the limit")
    fusion.calibrate(np.ones((1, len(model.classifiers), size)))
    if fusion.priors.shape != (size,) or tuple(range(len(model.classifiers))) not in pools:
        raise ValueError("its fusion is not that of its classes and lanes")
    for own in model.study.lanes:
        name, lane, layout = own.name, model.classifiers[own.name], model.layouts[own.name]
        classes = {*lane.seen.tolist(), *lane.unheard.tolist()}
        if not classes <= set(range(size)) or (lane.shares is not None and lane.shares.shape != lane.seen.shape):
            raise ValueError(f"the classes of the lane {name} are not the model's")
        summaries = sum(len(names) for names, _ in layout.values()) * (2 if own.baseline else 1)
        if lane.ranges and any(values.shape != (summaries,) for values in lane.ranges.state().values()):
            raise ValueError(f"the ranges of the lane {name} are not those of its features")
        if not lane.fits_typical(layout):
            raise ValueError(f"the typical values of the lane {name} are not those of its features")
        learnt = lane.preprocessor
        if learnt.preparation and not learnt.preparation.fits(len(learnt.columns), len(learnt.words)):
            raise ValueError(f"what the lane {name} learnt of gaps is not of its features")
        if learnt.sparse_words and not learnt.sparse_words.fits(len(learnt.columns) + len(learnt.words)):
            raise ValueError(f"the weights of the words of the lane {name} are not of its features")
    return model


def _find(saved: Path, content: str, beside: Path) -> str:
    """Where a file that an option names is now: in its old place, or beside the model."""
    found = [path for path in (saved, beside.absolute() / saved.name) if path.is_file() or path.is_dir()]
    for path in found:
        if file_digest(path) == content:
            return str(path)
    if found:
        raise ModelError(f"{found[0]} has changed since the model was trained. Restore it, or train again.")
    raise ModelError(f"It needs {saved}, which is not there. Restore it, or put it beside the model.")


def _moved(value: Any, new_paths: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _moved(item, new_paths) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_moved(item, new_paths) for item in value)
    return new_paths.get(value, value) if isinstance(value, str) else value
