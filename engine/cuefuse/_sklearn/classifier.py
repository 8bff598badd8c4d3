"""The estimator. It translates, and leaves all learning to the code that `Engine.fit` runs."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from types import ModuleType
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cuefuse._execution import Executor
from cuefuse._fusion.decision import decides
from cuefuse._fusion.trainer import FusionSettings
from cuefuse._learning.held_out import Learner
from cuefuse._learning.lane_model import Targets
from cuefuse._learning.splitter import Splitter
from cuefuse._model.fitting import learn
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import Spec
from cuefuse._sklearn.components import ModuleByName, is_estimator, resolve, with_option
from cuefuse._sklearn.matrices import as_table, by_lane, columns_at, lane_data, positions
from cuefuse._study.config import EvaluationConfig, FusionConfig, validation_message
from cuefuse.errors import InputError, choices, listing
from cuefuse.hooks import DEFAULT_CLASSIFIER, DEFAULT_RULE

ONLY_LANE = "all"


class LateFusionClassifier(ClassifierMixin, BaseEstimator):
    """A classifier per modality, calibrated and fused on predictions for people whom it did not see.

    `X` is a matrix or DataFrame that `modalities` divides into lanes, or a dict or list of matrices, one per lane.
    A lane whose columns are all NaN is absent from that row; a single NaN is one unmeasured feature.
    scikit-learn's tools cannot split a dict or list, so give them one matrix. Sparse matrices are refused.

    In cross-validation, `groups` must reach both the splitter and `fit`. With metadata routing it does. Without, pass
    it in `params` as well, or set `group_column`. A search can set `classifiers__<lane>__<option>`.

    Args:
        modalities: Each lane's columns: names, positions, a slice, a mask or a function of the DataFrame.
            The default is one lane of all columns.
        classifier: A classifier's name, a dict of its `name` and options, or a scikit-learn estimator with
            `predict_proba` or `decision_function`. An estimator is cloned for every fit, and its gaps are filled.
        classifiers: The same by lane, for those that should not have `classifier`.
        rule: A fusion rule's name, or a dict of its `name` and options.
        calibrate: Whether to calibrate each lane and the result. Without it no decision is made, and they are
            calibrated only if some classes lack a lane more than others.
        priors: How common each class is where the model is used, by label or in the order of `classes_`.
            The default is equal, whatever the proportions in `y`.
        min_accuracy: The accuracy that `decide` must be shown to reach.
        folds: The folds that give the held-out predictions, or "each" to leave out one group at a time.
        group_column: The column of `X` that tells people apart, in place of `groups`. It is never a feature.
        random_state: Seeds the folds, and every classifier that has no seed of its own.
        plugins: Plugins to use beside the installed ones.
        n_jobs: Worker processes for fits that are heavy or prove slow. The default starts none.

    Attributes:
        classes_: The labels, in the order of the probabilities.
        lanes_: The names of each lane's columns.
        threshold_: The probability from which `decide` decides; None where it never does.
        warnings_: What could not be learnt from so few people, if anything.
    """

    # Under metadata routing `groups` arrives unasked, as it does at a group splitter.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        modalities: Mapping[str, Any] | None = None,
        *,
        classifier: Any = DEFAULT_CLASSIFIER,
        classifiers: Mapping[str, Any] | None = None,
        rule: str | Mapping[str, Any] = DEFAULT_RULE,
        calibrate: bool = True,
        priors: Mapping[Any, float] | Sequence[float] | None = None,
        min_accuracy: float = 0.75,
        folds: int | Literal["each"] = 5,
        group_column: str | int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        plugins: Sequence[object] = (),
        n_jobs: int | None = None,
    ) -> None:
        self.modalities = modalities
        self.classifier = classifier
        self.classifiers = classifiers
        self.rule = rule
        self.calibrate = calibrate
        self.priors = priors
        self.min_accuracy = min_accuracy
        self.folds = folds
        self.group_column = group_column
        self.random_state = random_state
        self.plugins = plugins
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit each lane's classifier, then the calibration and the rule on their held-out predictions.

        Args:
            X: A matrix or DataFrame of shape (rows, columns), or a dict or list with a matrix for each lane.
            y: Shape (rows,). The labels.
            groups: Shape (rows,). Each row's person. Without it or `group_column`, every row is another person.

        Returns:
            The estimator itself.
        """
        y = validate_data(self, y=y)
        check_classification_targets(y)
        tables, groups = self._divide(X, groups)
        groups = np.arange(len(y)) if groups is None else _numbered(groups)
        check_consistent_length(y, groups, *tables.values())
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y has one class, '{classes[0]}'. It takes two to learn.")
        targets = Targets(tuple(map(str, classes)), codes, groups)

        registry = Registry(self.plugins)
        settings, folds = self._settings(registry, tuple(tables), classes)
        learners = {}
        for lane, spec in self._specs(registry, settings.lanes).items():
            data = lane_data(lane, tables[lane], tables[lane].columns, spec.abilities.takes_features)
            learners[lane] = Learner(spec, data)
        every = np.ones(len(y), dtype=bool)
        splitter = Splitter(targets.groups, every, every, len(y) if folds == "each" else folds, 1, settings.seed)
        workers = effective_n_jobs(self.n_jobs)
        with Executor(workers if workers > 1 else 0) as executor:
            self._models, self._fusion, self.warnings_ = learn(learners, targets, splitter, settings, executor)
        self.lanes_ = {lane: tuple(table.columns) for lane, table in tables.items()}
        self.classes_ = classes
        self.threshold_ = self._fusion.threshold
        return self

    def predict_lanes(self, X: Any, calibrated: bool = True) -> np.ndarray:
        """Predict each lane's own probabilities, which are free of priors.

        Args:
            X: As in `fit`. A dict may leave lanes out.
            calibrated: False gives what the classifiers said, before calibration.

        Returns:
            Shape (rows, lanes, classes), in the order of `lanes_` and `classes_`. NaN where a lane is absent.
        """
        check_is_fitted(self, "classes_")
        tables = self._divide_again(X)
        rows = np.arange(len(next(iter(tables.values()))))
        own = np.full((len(rows), len(self.lanes_), len(self.classes_)), np.nan)
        for number, (lane, model) in enumerate(self._models.items()):
            if lane in tables:
                data = lane_data(lane, tables[lane], self.lanes_[lane], model.spec.abilities.takes_features)
                own[:, number] = model.predict(data, rows)
        return self._fusion.calibrate(own) if calibrated else own

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the fused probabilities for `X`, of shape (rows, classes). A row without a lane gets the priors."""
        fused = self._fused(X)
        return np.where(np.isnan(fused), self._fusion.priors, fused)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class for each row of `X`, however weak the evidence."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def decide(self, X: Any) -> np.ndarray:
        """Return an object for each row of `X`: the most probable class, or None where the evidence is too weak."""
        fused = self._fused(X)
        decisions = self.classes_.astype(object)[fused.argmax(axis=1)]
        decisions[~decides(fused, self.threshold_)] = None
        return decisions

    def _fused(self, X: Any) -> np.ndarray:
        calibrated = self.predict_lanes(X)
        return self._fusion.fuse(calibrated)

    def _divide(self, X: Any, groups: Any) -> tuple[dict[str, pd.DataFrame], Any]:
        """Each lane's table and the groups, noting which columns they came from."""
        parts = by_lane(X)
        if parts is not None:
            if not parts or self.modalities is not None or self.group_column is not None:
                raise InputError("Give X as one matrix, or as a matrix per lane without modalities and group_column.")
            self._places = None
            self.__dict__.pop("n_features_in_", None)
            return {str(lane): as_table(part) for lane, part in parts.items()}, groups
        table = as_table(X)
        reserved = np.empty(0, dtype=int)
        validate_data(self, X, skip_check_array=True)
        if self.group_column is not None:
            if groups is not None:
                raise InputError("Give groups or group_column, not both.")
            reserved = positions(table, self.group_column, "group_column")
            groups = table.iloc[:, reserved]
        wanted = {ONLY_LANE: slice(None)} if self.modalities is None else self.modalities
        if not (isinstance(wanted, Mapping) and wanted):
            raise InputError('modalities must be a dict of each lane\'s columns, such as {"voice": slice(0, 13)}.')
        places = {str(lane): positions(table, columns, f"modalities[{lane!r}]") for lane, columns in wanted.items()}
        self._places = {lane: found[~np.isin(found, reserved)] for lane, found in places.items()}
        return {lane: columns_at(table, found) for lane, found in self._places.items()}, groups

    def _divide_again(self, X: Any) -> dict[str, pd.DataFrame]:
        """The tables of the lanes that `X` has."""
        parts = by_lane(X)
        if parts is None:
            if self._places is None:
                raise InputError(f"Give X as in fit, a matrix for each lane: {listing(self.lanes_)}.")
            table = as_table(X)
            validate_data(self, X, reset=False, skip_check_array=True)
            tables = {lane: columns_at(table, found) for lane, found in self._places.items()}
        else:
            tables = {str(lane): as_table(part) for lane, part in parts.items() if part is not None}
            if not tables:
                raise InputError(f"X has none of the lanes {listing(self.lanes_)}.")
            check_consistent_length(*tables.values())
            for lane, table in tables.items():
                if lane not in self.lanes_:
                    raise InputError(f"The model has no lane '{lane}'. {choices(lane, self.lanes_)}")
                have, want = tuple(table.columns), self.lanes_[lane]
                named = all(isinstance(name, str) for name in have + want)
                if len(have) != len(want) or (named and have != want):
                    raise InputError(f"The lane '{lane}' has the columns {listing(have)}, but had {listing(want)}.")
        return tables

    def _specs(self, registry: Registry, lanes: Sequence[str]) -> dict[str, Spec]:
        own = {str(lane): choice for lane, choice in dict(self.classifiers or {}).items()}
        if unknown := [lane for lane in own if lane not in lanes]:
            raise InputError(f"classifiers: there is no lane '{unknown[0]}'. {choices(unknown[0], lanes)}")
        return {lane: resolve(registry, "classifier", own.get(lane, self.classifier)) for lane in lanes}

    def _settings(
        self, registry: Registry, lanes: tuple[str, ...], classes: np.ndarray
    ) -> tuple[FusionSettings, int | Literal["each"]]:
        try:
            fusion = FusionConfig(calibrate=self.calibrate, min_accuracy=self.min_accuracy)
            folds = EvaluationConfig(folds=int(self.folds) if isinstance(self.folds, Integral) else self.folds).folds
        except ValidationError as error:
            problems = (f"{e['loc'][0]}: {validation_message(e)}." for e in error.errors())
            raise InputError(" ".join(problems)) from None
        random = check_random_state(self.random_state)
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else int(random.randint(2**31 - 1))
        rule = resolve(registry, "fuser", self.rule)
        priors = _priors(self.priors, classes)
        return FusionSettings(lanes, rule, fusion.calibrate, priors, fusion.min_accuracy, seed), folds

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options by name. With `deep`, each lane's classifier is there too, as `classifiers__<lane>`."""
        params = super().get_params(deep)
        if deep and isinstance(self.classifiers, Mapping):
            for lane, choice in self.classifiers.items():
                inner = choice.get_params() if is_estimator(choice) else {}
                params[f"classifiers__{lane}"] = choice
                params |= {f"classifiers__{lane}__{name}": value for name, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change options, and return the estimator.

        Args:
            params: The constructor's options, `classifier__<option>`, `rule__<option>`, `classifiers__<lane>` and
                `classifiers__<lane>__<option>`.
        """
        nested = [key for key in params if key.startswith(("classifier__", "classifiers__", "rule__"))]
        super().set_params(**{key: value for key, value in params.items() if key not in nested})
        # In this order, a choice is set before its options, and `classifier` before the lanes that start from it.
        for key in sorted(nested):
            name, _, option = key.partition("__")
            if name == "classifiers":
                lane, _, option = option.partition("__")
                own = dict(self.classifiers or {})
                own[lane] = with_option(own.get(lane, self.classifier), option, params[key]) if option else params[key]
                self.classifiers = own
            else:
                setattr(self, name, with_option(getattr(self, name), option, params[key]))
        return self

    def __sklearn_clone__(self) -> Self:
        # A module cannot be copied, so clones share their plugins.
        bare = object.__new__(type(self))
        bare.__dict__.update(self.__dict__, plugins=())
        return BaseEstimator.__sklearn_clone__(bare).set_params(plugins=self.plugins)

    def __getstate__(self) -> dict[str, Any]:
        given = self.plugins or ()
        plugins = [ModuleByName(each.__name__) if isinstance(each, ModuleType) else each for each in given]
        return super().__getstate__() | ({"plugins": plugins} if plugins else {})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _numbered(groups: Any) -> np.ndarray:
    """Each row's group as 0, 1, ..."""
    if isinstance(groups, str):
        raise InputError(f"groups has a value for each row. To name a column of X, set group_column={groups!r}.")
    numbers = pd.factorize(np.ravel(np.asarray(groups, dtype=object)), sort=True)[0]
    if (numbers < 0).any():
        raise InputError(f"Every row needs a group, but these have none: {listing(np.flatnonzero(numbers < 0))}.")
    return numbers


def _priors(given: Any, classes: np.ndarray) -> np.ndarray:
    """The priors in the order of `classes`, scaled to sum to one."""
    labels = classes.tolist()
    if isinstance(given, Mapping | pd.Series):
        given = [given[label] for label in labels] if set(given.keys()) == set(labels) else []
    priors = np.ones(len(labels)) if given is None else pd.to_numeric(np.ravel(given), errors="coerce")
    if priors.shape != classes.shape or not (np.isfinite(priors) & (priors > 0)).all():
        raise InputError(f"priors must give a positive number for each class, and no other: {listing(labels)}.")
    return priors / priors.sum()
