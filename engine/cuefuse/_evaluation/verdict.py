"""What the figures amount to, in plain sentences."""

from collections.abc import Mapping
from typing import Any

from cuefuse._evaluation.amounts import UNITS
from cuefuse._evaluation.scoring import Figures, lead_figure
from cuefuse._extraction.column_notes import ColumnNotes
from cuefuse._model.undecided import evaluation_advice, no_decisions
from cuefuse._notebook import error_digits
from cuefuse._study.bins import bins_advice
from cuefuse._study.config import Config, EvaluationConfig
from cuefuse.errors import listing

SELECTION_NOTE = (
    "The top of such a table is optimistic: it is picked on the same recordings that score it. "
    "Report the rule and lanes that you chose beforehand."
)
# A confound is worth a sentence where its balanced accuracy is shown to be above chance, or is this far above.
NOTABLE = 0.1
# The study's mix of classes is mentioned where some class's share is this far from its prior.
UNLIKE_PRIORS = 0.15
# A figure whose interval is narrower than this gets a third digit.
NARROW = 0.1
# What a finding blames, by the kind of amount.
CAUSES = {
    "length": "length",
    "share": "the length that is tracked rather than missing",
    "level": "the level of the sound",
    "bandwidth": "a telephone line, a microphone or compression",
}


def design(settings: EvaluationConfig, folds: int) -> str:
    """Describe in a few words a split with so many folds in each repeat."""
    if settings.test_manifest:
        text = f"trained on the study and tested on {settings.test_manifest.name}"
    elif settings.split:
        text = f"the split given in the column '{settings.split}'"
    elif settings.folds == "each":
        text = f"leaving one {settings.group} out ({folds} folds)"
    else:
        text = f"{folds} folds split by {settings.group}"
    for verb, rows in (("training", settings.train_on), ("testing", settings.test_on)):
        if rows:
            text += f", {verb} on " + " and ".join(f"{name} = {' or '.join(v)}" for name, v in rows.items())
    return text + (f", repeated {settings.repeats} times" if settings.repeats > 1 else "")


def summary(metrics: dict[str, Any], config: Config, notes: ColumnNotes) -> list[str]:
    """Write the findings on chance, fusion, confounds and decisions, as sentences."""
    opening = ["The data is synthetic: these figures say nothing about real people."] if metrics["synthetic"] else []
    if metrics["fused"]["auc"] is None and metrics["fused"].get("correlation") is None:
        return [*opening, "No two classes could be predicted, so there are no figures. See the absent recordings."]
    sentences = [
        *opening,
        *(part(metrics) for part in (_leak, _rating, _chance, _ungrouped, _priors, _fusion, _numbered)),
        *_amounts(metrics),
        _confounds(metrics),
        _decisions(metrics, config),
        _ignored(metrics),
        *notes.sentences(),
    ]
    return [sentence for sentence in sentences if sentence]


def digits(interval: list[float] | None) -> int:
    """Choose how many decimals to show of a figure that has this interval."""
    return 3 if interval and interval[1] - interval[0] < NARROW else 2


def with_interval(figures: Figures, name: str, style: str = ".2f") -> str:
    """Write the figure `name` in the format `style`, followed by its 95% interval if it has one."""
    ends = figures["intervals"][name]
    style = style.replace("2", str(digits(ends)))
    value = format(figures[name], style.replace(".", "z."))  # "z" writes -0.001 as 0.00, without its minus.
    return value + (f" (95% interval {ends[0]:{style}} to {ends[1]:{style}})" if ends else "")


def _above(figures: Figures, name: str, level: float) -> bool:
    return bool(figures["intervals"][name]) and figures["intervals"][name][0] > level


def compared(
    rival: Figures, difference: Figures, tie: str = "is not shown to differ from"
) -> tuple[str, str, str] | None:
    """Words for a paired difference in the lead figure: a verb, the rival's figure, and the difference.

    Returns:
        None where the figures are undefined.
    """
    key, name = lead_figure(difference)
    if rival[key] is None or difference[key] is None:
        return None
    low, high = difference["intervals"][key] or (0, 0)
    verb = "beats" if low > 0 else "does worse than" if high < 0 else tie
    return verb, f"{name.removeprefix('the ')} {rival[key]:.2f}", with_interval(difference, key, "+.2f")


def _where(metrics: dict[str, Any]) -> str:
    return "On this leaking split" if metrics["leaking"] else f"On unseen {metrics['design']['unseen']}"


def _beats_chance(metrics: dict[str, Any], name: str, chance: float, p_name: str) -> tuple[str, str]:
    """The verb for whether a fused figure beats `chance`, and a clause on any permutation test."""
    test = metrics["permutation"]
    beats, tested = _above(metrics["fused"], name, chance), ""
    if test:
        p = test["fused"][p_name]
        tested = f", and p = {p:.2g} against {test['permutations']} shuffles of the labels"
        # With fewer shuffles no result could reach 0.05.
        beats = p <= 0.05 if test["permutations"] >= 19 else beats
    return "beats chance" if beats else "is not shown to beat chance", tested


def _rating(metrics: dict[str, Any]) -> str | None:
    fused = metrics["fused"]
    if fused.get("correlation") is None:
        return None
    verb, tested = _beats_chance(metrics, "correlation", 0, "p_correlation")
    guess = metrics["rating"]["guess"]
    gap = guess["fused_minus_guess"]["intervals"]["mae"]
    style = f".{error_digits(metrics)}f"
    ends = fused["intervals"]["mae"]
    interval = f" (95% interval {ends[0]:{style}} to {ends[1]:{style}})" if ends else ""
    negative = " Without a signal, holding ratings out makes the correlation negative." * (fused["correlation"] < 0)
    return (
        f"{_where(metrics)}, the rating {verb}: its correlation with the truth is "
        f"{with_interval(fused, 'correlation')}, its concordance (CCC) is {fused['ccc']:.2f}{tested}. "
        f"Its mean absolute error (MAE) is {fused['mae']:{style}}{interval}, which is "
        f"{'less' if gap and gap[1] < 0 else 'not shown to be less'} than the {guess['mae']:{style}} of always "
        f"guessing the mean.{negative}"
    )


def _numbered(metrics: dict[str, Any]) -> str | None:
    return None if metrics.get("rating") else bins_advice(list(metrics["classes"]))


def _ignored(metrics: dict[str, Any]) -> str | None:
    counts = listing(f"{count} labelled '{label}'" for label, count in metrics["ignored"].items())
    return f"Rows left out by labels.ignore: {counts}." if counts else None


def _leak(metrics: dict[str, Any]) -> str | None:
    fair = metrics["comparisons"].get("subject_disjoint")
    key, name = lead_figure(metrics["fused"])
    if metrics["leaking"]:
        share = metrics["design"]["overlap"]["share_of_test"]
        text = f"This split is leaking: {share:.0%} of the test recordings are of people who are also in training."
        if fair and fair["fused"][key] is not None:
            return f"{text} Split by subject, {name} is {with_interval(fair['fused'], key)}; believe that one."
        return f"{text} There are too few subjects for a split that keeps them apart."
    return None


def _ungrouped(metrics: dict[str, Any]) -> str | None:
    unfair = metrics["comparisons"].get("ungrouped")
    key, name = lead_figure(metrics["fused"])
    if unfair and not metrics["leaking"] and unfair["leaking"] and unfair["fused"][key] is not None:
        return (
            f"Split by recording, which is leaking, {name} would be {unfair['fused'][key]:.2f} "
            f"in place of the {metrics['fused'][key]:.2f} on unseen {metrics['design']['unseen']}."
        )
    return None


def _chance(metrics: dict[str, Any]) -> str | None:
    fused = metrics["fused"]
    if fused["auc"] is None:
        return None
    figures = f"AUC is {with_interval(fused, 'auc')} where chance is 0.50, accuracy is {fused['accuracy']:.0%}"
    if metrics.get("rating"):
        return (
            f"Probabilities and decisions are about the rating's {len(metrics['classes'])} bins. For those, {figures}."
        )
    verb, tested = _beats_chance(metrics, "auc", 0.5, "p")
    return f"{_where(metrics)}, the result {verb}: {figures}{tested}."


def _priors(metrics: dict[str, Any]) -> str | None:
    classes = metrics["classes"]
    priors = metrics["design"]["priors"]
    shares = {name: count / metrics["recordings"] for name, count in classes.items()}
    if max(abs(shares[name] - priors[name]) for name in classes) < UNLIKE_PRIORS:
        return None
    commonest = max(shares, key=shares.__getitem__)
    return (
        f"Always answering {commonest} would score {shares[commonest]:.0%} accuracy here. Probabilities and decisions "
        f"take that class to be {priors[commonest]:.0%} of cases; set priors to the mix where the model will be used."
    )


def _fusion(metrics: dict[str, Any]) -> str | None:
    gain, lane = metrics["fused"].get("minus_best_lane"), metrics["best_lane"]
    told = gain and compared(metrics["modalities"][lane], gain, tie="is not shown to beat")
    if not told:
        return None
    verb, own, difference = told
    comparison = f"{verb} the best lane, {lane} ({own}): the difference is {difference}."
    # With many classes AUC is often near one for all, and only accuracy tells them apart.
    if not metrics.get("rating") and verb != "beats" and _above(gain, "balanced_accuracy", 0):
        higher = with_interval(gain, "balanced_accuracy")
        return f"In AUC, fusion {comparison} Its balanced accuracy is higher, by {higher}."
    return f"Fusion {comparison}"


def _named_amounts(metrics: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Lanes with the amounts that explain a figure: of each kind, the one that scores highest."""
    named = []
    for lane, entries in metrics["audit"]["amounts"].items():
        strongest: dict[str, dict[str, Any]] = {}
        for entry in sorted((each for each in entries if each["explains"]), key=lambda each: -each["alone"]["auc"]):
            strongest.setdefault(UNITS[entry["unit"]].kind, entry)
        named += [(lane, entry) for entry in strongest.values()]
    return named


def _amounts(metrics: dict[str, Any]) -> list[str]:
    """A finding for each amount that explains a figure. Lanes of which it would say nearly the same share one."""
    alike: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}
    for lane, entry in _named_amounts(metrics):
        # Two digits, since the sound and the picture of one video differ in length by a frame or so.
        by_class = (f"{found[entry['differs_in']]:.2g}" for found in entry["classes"].values())
        said = amount_title(entry), f"{entry['alone']['auc']:.2f}", entry["differs_in"], *by_class
        alike.setdefault(said, {})[lane] = entry
    sentences = []
    for lanes in alike.values():
        entry = next(iter(lanes.values()))
        explained = {name: metrics["modalities"][name] for name, own in lanes.items() if "lane" in own["explains"]}
        against = [f"{figures['auc']:.2f} for the lane {name}" for name, figures in explained.items()]
        explains_fusion = any("fused" in own["explains"] for own in lanes.values())
        if explains_fusion and (len(metrics["modalities"]) > 1 or not against):
            against.append(f"{metrics['fused']['auc']:.2f} for the fusion")
        cause = CAUSES[UNITS[entry["unit"]].kind]
        what = f"the {amount_title(entry)} in the lane{'s' * (len(lanes) > 1)} {listing(lanes)}"
        what = f"duration, {what}," if entry["unit"] == "seconds" else what
        sentences.append(
            f"Knowing only {what} gives AUC {with_interval(entry['alone'], 'auc')}, against {' and '.join(against)}: "
            f"{cause} may explain {'those figures' if len(against) > 1 else 'that figure'}. {_which_class(entry)}"
        )
    return sentences


def amount_title(entry: Mapping[str, Any]) -> str:
    """What an entry of the audit of amounts counts."""
    notes = [f"input {entry['input']}"] if entry["input"] else []
    if entry["relative"]:
        notes.append("relative to the person's mean")
    return UNITS[entry["unit"]].title + (f" ({', '.join(notes)})" if notes else "")


def amount_text(value: float, unit: str) -> str:
    """An amount with its unit's sign, if it has one."""
    if unit in ("tracked", "filled"):
        return f"{100 * value:.1f}".removesuffix(".0") + "%"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return number + {"seconds": " s", "level": " dB", "bandwidth": " kHz"}.get(unit, "")


def _which_class(entry: dict[str, Any]) -> str:
    aspect, unit = entry["differs_in"], entry["unit"]
    values = {name: found[aspect] for name, found in entry["classes"].items()}
    low, high = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    contrast = f"{amount_text(values[high], unit)} against {amount_text(values[low], unit)} for {low}"
    if aspect == "deviation":
        return f"The class {high} varies more: its standard deviation is {contrast}."
    return f"The class {high} {'is louder' if unit == 'level' else 'has more'}: on average {contrast}."


def _confounds(metrics: dict[str, Any]) -> str:
    audit = metrics["audit"]
    chance = 1 / len(metrics["classes"])
    others = {"the pattern of absent lanes": audit["absence"], "duration": audit["duration"]}
    others["the file format"] = audit["file_format"]
    others["the language"] = audit["language"]
    duration_named = any(entry["unit"] == "seconds" for _, entry in _named_amounts(metrics))
    if duration_named:
        del others["duration"]
    other = " other" if duration_named else ""
    checked = {name: found for name, found in (audit["confounds"] | others).items() if found}
    none_named = "" if audit["confounds"] else " Name columns such as sex as confounds in the config to check them."
    if not checked:
        return f"No{other} confound was checked.{none_named}"
    sentences, of_bins = [], " for the bins" if metrics.get("rating") else ""
    for name in sorted(checked, key=lambda name: -(checked[name]["alone"]["balanced_accuracy"] or 0)):
        alone, gain = checked[name]["alone"], checked[name]["fused_minus_alone"]
        if (alone["balanced_accuracy"] or 0) >= chance + NOTABLE or _above(alone, "balanced_accuracy", chance):
            clear = _above(gain, "auc", 0) and _above(gain, "balanced_accuracy", 0)
            sentences.append(
                f"Knowing only {name} gives {alone['accuracy']:.0%} accuracy{of_bins}, and the result "
                + ("is clearly better." if clear else "is not clearly better: a confound may be as good.")
            )
    if not sentences:
        sentences.append(f"No{other} confound that was checked ({listing(checked)}) is shown to score on its own.")
    return " ".join(sentences) + none_named


def _decisions(metrics: dict[str, Any], config: Config) -> str:
    fused = metrics["fused"]
    if impossible := no_decisions(metrics, config):
        return impossible
    advice = evaluation_advice(metrics, config) or ""
    if not fused["decided"]:
        return advice
    return (
        f"{fused['decided']:.0%} of recordings get a decision, and their accuracy is "
        f"{with_interval(fused, 'accuracy_when_decided', '.0%')}. {advice}"
    ).strip()
