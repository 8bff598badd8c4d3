"""The study's method as a paragraph for a paper, and its config as TOML."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from cuefuse._evaluation import amounts, reliance, scoring
from cuefuse._learning.choosing import SEARCH_FOLDS
from cuefuse._learning.metrics import CALIBRATION_BINS
from cuefuse._storage.toml_text import assignment, table_header

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

# Digits of a commit or a digest that are quoted, as git abbreviates them in a large repository.
PIN = 12
# Where a citation belongs, its topic stands between two of Unicode's noncharacters, which are kept for such use.
_CITED = re.compile("\ufdd0([^\ufdd0]*?)\ufdd1")


def paragraph(
    evaluation: "Results", cite: Callable[[str], str] = lambda topic: "", escape: Callable[[str], str] = str
) -> str:
    """Describe an evaluation's data, lanes, splits, fusion, figures and controls, as a paper's methods would.

    Args:
        evaluation: What is described.
        cite: Gives the text of a citation for a topic: "component NAME", "model NAME@REVISION" or a statistic.
        escape: Is applied to all the text between citations.
    """
    procedure = (_data, _lanes, _signals, _pretrained, _subjects, _design, _fusion, _ratings, _rivals)
    parts = (*procedure, _figures, _cues, _reliance, _audit)
    pieces = _CITED.split(" ".join(sentence for part in parts for sentence in part(evaluation)))
    return "".join(cite(piece) if number % 2 else escape(piece) for number, piece in enumerate(pieces))


def _cited(topic: str) -> str:
    return f"\ufdd0{topic}\ufdd1"


def _component(name: str, quote: str = "") -> str:
    return f"{quote}{name}{quote}{_cited(f'component {name}')}"


def unit(evaluation: "Results") -> str:
    """What intervals and tests treat as independent, in the plural."""
    labels, group = evaluation.recording_list.labels, evaluation.metrics["config"]["evaluation"]["group"]
    return "subjects" if labels.units.max() == labels.people.max() else f"groups of subjects ({group})"


def _and(items: list[str]) -> str:
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"


def _or(items: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(items))


def _names(choice: Any) -> str:
    """Of a config's extractors or classifier: a name, a table that has one, or a list of either."""
    if isinstance(choice, list):
        return _and([_names(each) for each in choice])
    return _component(choice["name"] if isinstance(choice, dict) else choice)


def _data(evaluation: "Results") -> Iterator[str]:
    metrics = evaluation.metrics
    classes = metrics["classes"]
    fewest, most = min(classes.values()), max(classes.values())
    each = f"{most:,} recordings each" if fewest == most else f"{fewest:,} to {most:,} recordings each"
    # A count would run together with a name such as "1 to 2".
    style = "{count:,} labelled {name}" if any(name[:1].isdigit() for name in classes) else "{count:,} {name}"
    counted = [style.format(count=count, name=name) for name, count in classes.items()]
    counts = _and(counted) if len(classes) <= 5 else each
    yield (
        f"We analysed {metrics['recordings']:,} {'synthetic ' if metrics['synthetic'] else ''}recordings of "
        f"{metrics['subjects']:,} subjects in {len(classes)} classes ({counts}) with cuefuse "
        f"{metrics['versions']['cuefuse']}{_cited('cuefuse')} (seed {metrics['config']['seed']})."
    )
    ignored = metrics["ignored"]
    if ignored:
        rows = [f"{count:,} labelled {label}" if label else f"{count:,} unlabelled" for label, count in ignored.items()]
        yield f"Further recordings were left out beforehand: {_and(rows)}."


def _lanes(evaluation: "Results") -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for name, lane in evaluation.metrics["config"]["modalities"].items():
        tried = evaluation.metrics["search"].get(name, [])
        variants = [lane | each["settings"] for each in tried] or [lane]
        features = _or(_names(each["features"]) for each in variants)
        classifiers = _or(_names(each["classifier"]) for each in variants)
        text = f"features: {features}; classifier: {classifiers}"
        if lane["segments"]:
            text += "; the subject's segments only"
            cut = evaluation.metrics["segments"].get(name)
            if cut:
                text += f", which left out {cut['share']:.0%} of the {'time' if cut['silence'] else 'speech'}"
        windows = _or(f"{float(each['window']):g}" for each in variants if each["window"])
        if windows:
            text += f"; evidence averaged over windows of {windows} s"
            if not all(each["window"] for each in variants):
                text += ", or none"
        if lane["baseline"]:
            rows = "other recordings, whatever their labels" if lane["baseline"] == "subject" else "baseline recordings"
            text += f"; features as differences from the mean of the same subject's {rows}"
        columns = evaluation.metrics["left_out"].get(name)
        if columns:
            text += f"; {_and(list(columns))} left out as running numbers, ids or clocks"
        if tried:
            searched = _and(list(dict.fromkeys(key for each in tried for key in each["settings"])))
            text += (
                f"; {searched} chosen among {len(tried)} candidates within each training set, by AUC in a "
                f"{SEARCH_FOLDS}-fold cross-validation that kept groups whole"
            )
        if not evaluation.lanes[name].recordings["present"].any():
            text += "; absent for every recording"
        alike.setdefault(text, []).append(name)
    lanes = _and([f"{_and(names)} ({text})" for text, names in alike.items()])
    several = len(evaluation.lanes) > 1
    yield f"Each modality had its own classifier: {lanes}." if several else f"The only modality was {lanes}."


def _signals(evaluation: "Results") -> Iterator[str]:
    """The readers and converters that cite a method, but for those that are named with their pretrained models."""
    metrics = evaluation.metrics
    pretrained = {each["component"] for models in metrics["pretrained"].values() for each in models}
    names = [name for name, cited in metrics["citations"].items() if cited["kind"] == "reader"]
    quoted = [_component(name, "'") for name in names if name not in pretrained]
    if quoted:
        yield f"Signals were obtained with {_and(quoted)}."


def _pretrained(evaluation: "Results") -> Iterator[str]:
    used: dict[str, dict[str, None]] = {}
    for models in evaluation.metrics["pretrained"].values():
        for each in models:
            pin = f"revision {each['revision'][:PIN]}" if "revision" in each else f"SHA-256 {each['sha256'][:PIN]}"
            source = _cited(f"model {each['model']}@{each['revision']}") if "revision" in each else ""
            used.setdefault(_component(each["component"], "'"), {})[f"{each['model']} ({pin}){source}"] = None
    if used:
        uses = "; ".join(f"{component} used {_and(list(models))}" for component, models in used.items())
        yield f"Pretrained models were applied without further training: {uses}."


def _subjects(evaluation: "Results") -> Iterator[str]:
    guessed = {name for persons in evaluation.metrics["guessed_subjects"].values() for name in persons}
    if guessed:
        yield f"In {len(guessed):,} of the recordings, the subject was chosen automatically among several people."


def _design(evaluation: "Results") -> Iterator[str]:
    metrics = evaluation.metrics
    labels = evaluation.recording_list.labels
    design = metrics["design"]
    overlap = design["overlap"]
    how = "on fixed test data" if evaluation.recording_list.splitter.given else "by cross-validation"
    yield f"Performance was estimated {how}: {design['description']}."
    if metrics["leaking"]:
        yield (
            f"This split is leaking: {overlap['share_of_test']:.0%} of the test recordings were of subjects who "
            "were also in training, so its figures do not describe unseen people."
        )
    elif not labels.people_known:
        yield f"The manifest named no subjects, so each value of '{labels.person}' was counted as one."
    else:
        yield "Each test recording was of a subject who was not in its training data."
    if metrics["fused"]["n"] < metrics["recordings"]:
        yield f"Of the recordings, {metrics['fused']['n']:,} were tested and received a prediction."
    for name, other in metrics["comparisons"].items():
        if name != "early_fusion":
            yield f"For comparison, the study was also cross-validated when {other['title']}."
    yield "Classifiers learnt from training recordings only, and treated the classes as equally likely."


def _fusion(evaluation: "Results") -> Iterator[str]:
    metrics, outcome = evaluation.metrics, evaluation.outcome
    settings = evaluation.recording_list.settings
    several = len(settings.lanes) > 1
    calibrated = metrics["design"]["calibrated"]
    group = metrics["config"]["evaluation"]["group"]
    rule = settings.rule
    learnt = calibrated or (settings.learns and outcome.unlearnt < len(outcome.folds))
    if calibrated:
        yield (
            f"{'Each' if several else 'The'} modality's log-probabilities were calibrated by a non-negative scale "
            "and a bias per class, both regularised by Gaussian priors."
        )
    if several and (learnt or not rule.abilities.learns):
        about = (rule.cls.__doc__ or "").strip().partition("\n")[0].rstrip(".")
        about = f" ({about[0].lower()}{about[1:]})" if about else ""
        name = _component(rule.name, "'")
        yield f"Modalities were fused by the rule {name}{about}, using those present for each recording."
    elif several:
        yield "Modalities were fused by the mean of those present for each recording."
    if outcome.silent:
        yield "A modality that some classes lacked more than others was used only where a rank test showed a signal."
    if calibrated and several:
        yield "The fused log-probabilities were calibrated by one more positive scale."
    if learnt:
        yield (
            "All that these steps learnt came from an inner cross-validation of the training data, split by "
            f"{group}, with classes balanced and repeated recordings of one {group} weighted down."
        )
    if outcome.unlearnt:
        yield (
            f"In {outcome.unlearnt} of {len(outcome.folds)} folds there were too few subjects for an inner "
            "cross-validation, so no calibration, fusion weights or threshold were learnt."
        )
    if metrics["config"]["fusion"]["priors"]:
        classes = evaluation.recording_list.labels.classes
        priors = _and([f"{name} {prior:.3g}" for name, prior in zip(classes, settings.priors, strict=True)])
        yield f"Prior probabilities ({priors}) were applied last."
    if calibrated and not settings.decides:
        yield "Answers were relative to each subject's other recordings, so no thresholded decisions were made."
    elif calibrated and not settings.calibrate:
        yield "No thresholded decisions were made."
    elif calibrated:
        yield (
            "A decision was made only from a probability threshold, chosen within the training data, at which the "
            f"lower 95% bound of held-out accuracy, with classes weighted by their priors, reached "
            f"{settings.min_accuracy:.0%} and exceeded the largest prior; without such a threshold, none was made."
        )
    else:
        yield "Probabilities were not calibrated, and no thresholded decisions were made."


def _ratings(evaluation: "Results") -> Iterator[str]:
    metrics = evaluation.metrics
    if not metrics["rating"]:
        return
    fixed = isinstance(metrics["config"]["labels"]["bins"], list)
    edges = _and([f"{edge:g}" for edge in metrics["rating"]["edges"]])
    yield (
        f"The label was a rating, and the classes were its ordered bins, cut "
        f"{f'at {edges}' if fixed else 'within each training set'}. Within a bin, training recordings weighed more "
        "the further they were from the mean rating. Classifiers that standardise their features gave a larger scale "
        "to any that correlated with the training ratings beyond chance. Each modality was reduced to the trend of its "
        "log-probabilities over the bins, and the rating was predicted by a linear regression on these trends, learnt "
        "from held-out predictions within the training set. It was scored by mean absolute error, Pearson's "
        f"correlation and the concordance correlation{_cited('concordance')}, beside always guessing the training mean."
    )


def _rivals(evaluation: "Results") -> Iterator[str]:
    metrics = evaluation.metrics
    references = [name for name, figures in metrics["modalities"].items() if figures.get("reference")]
    if references:
        yield f"As a reference only, we evaluated {_and(references)} on the same folds, outside the fusion."
    early = metrics["comparisons"].get("early_fusion")
    if early:
        yield (
            "For comparison, early fusion was evaluated on the same folds: one classifier "
            f"({_component(early['classifier'])}) on the concatenated summaries of all fused modalities, averaged over "
            "windows and scaled within each training set so that every modality had the same total variance, with "
            "absent modalities at their training mean."
        )


def _figures(evaluation: "Results") -> Iterator[str]:
    metrics = evaluation.metrics
    averaged = " of each repeat, then averaged" if metrics["design"]["repeats"] > 1 else ""
    macro = ", AUC as the mean of each class against the rest" if len(metrics["classes"]) > 2 else ""
    yield (
        f"Figures were computed on the pooled test predictions{averaged}{macro}, and calibration error in "
        f"{CALIBRATION_BINS} equal bins of the top probability."
    )
    resamples = scoring.RESAMPLES if metrics["recordings"] <= scoring.LARGE_STUDY else scoring.FEWER_RESAMPLES
    yield (
        f"The 95% intervals use the variance over {resamples:,} bootstrap resamples{_cited('bootstrap')} of "
        f"{unit(evaluation)}, multiplied by {scoring.VARIANCE_INFLATION:g} to allow for dependence through shared "
        f"training data: Wilson intervals{_cited('wilson')} for proportions, F1 and AUC, and t intervals for the other "
        "figures and for paired differences."
    )
    if metrics["rating"]:
        yield (
            "Those of correlation and concordance were taken on Fisher's z. Holding ratings out biases a correlation "
            "downward, so where one was not positive, its interval was widened to include that of the predictions' "
            "differences from the training mean, centred no higher than zero."
        )
    test = metrics["permutation"]
    if test:
        tested = "correlation and the bins' AUC" if metrics["rating"] else "AUC"
        first = " of the first repeat" if metrics["design"]["repeats"] > 1 else ""
        yield (
            f"The {tested}{first} {'were' if metrics['rating'] else 'was'} tested against "
            f"{test['permutations']:,} permutations of the labels that kept the "
            f"structure of {unit(evaluation)}: shuffled within those with several labels, and exchanged whole between "
            f"the others. The whole procedure was refitted for each{_cited('permutation')}."
        )


def _cues(evaluation: "Results") -> Iterator[str]:
    if any(evaluation.metrics["cues"].values()):
        yield (
            f"Single features were compared between classes by Hedges' g{_cited('hedges')}, with {unit(evaluation)} "
            f"as the unit and Holm's correction{_cited('holm')} within each modality."
        )


def _reliance(evaluation: "Results") -> Iterator[str]:
    used = _or(lane["method"] for lane in evaluation.metrics["reliance"].values())
    if used:
        yield (
            f"Each feature's contribution to held-out predictions was taken from the folds' classifiers ({used}). A "
            f"feature was called stable if it was among a modality's {reliance.TOP} largest in at least "
            f"{reliance.MIN_TOP_FOLDS:.0%} of folds and favoured the true class in a test over {unit(evaluation)}, "
            "with Bonferroni's correction over all features and modalities."
        )


def _audit(evaluation: "Results") -> Iterator[str]:
    entries = [entry for own in evaluation.metrics["audit"]["amounts"].values() for entry in own]
    if not entries:
        yield "The amount of each modality's input was checked, and did not vary between recordings."
        return
    units = _and(list(dict.fromkeys(amounts.UNITS[entry["unit"]].title for entry in entries)))
    yield (
        f"As a control, the class was also predicted on the same splits from the amount of each modality's input "
        f"alone ({units}). An amount was taken as a possible explanation of an AUC where it differed between classes "
        f"(Bonferroni-corrected p ≤ {amounts.MAX_P:g}) and reached {amounts.MIN_EXPLAINED_SHARE:.0%} of its lead over "
        "chance."
    )


def toml(table: dict[str, Any], path: tuple[str, ...] = ()) -> str:
    """A config with a header for each section and lane. Settings that are None or an empty table are left out."""
    given = {key: value for key, value in table.items() if value is not None and value != {}}
    inner = [key for key, value in given.items() if isinstance(value, dict) and path in ((), ("modalities",))]
    lines = "".join(f"{assignment(key, _tidied(value))}\n" for key, value in given.items() if key not in inner)
    header = f"\n{table_header(*path)}\n" if path and lines else ""
    return header + lines + "".join(toml(given[key], (*path, key)) for key in inner)


def assignments(table: dict[str, Any]) -> str:
    """A table's settings on one line, such as `window = 5, classifier = "svm"`."""
    return ", ".join(assignment(key, value) for key, value in _tidied(table).items())


def _tidied(value: Any) -> Any:
    """Without the settings that are None, which TOML cannot hold, and with `name` first in each table."""
    if isinstance(value, dict):
        keys = sorted((key for key in value if value[key] is not None), key=lambda key: key != "name")
        return {key: _tidied(value[key]) for key in keys}
    return [_tidied(item) for item in value] if isinstance(value, list) else value
