"""The report's tables as rows of values, with the columns and captions that a paper would print."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from cuefuse import _notebook as notebook
from cuefuse._evaluation import verdict
from cuefuse._evaluation.reliance import TOP
from cuefuse._evaluation.speech_left_out import alike
from cuefuse._report import formats, listings, methods
from cuefuse._report.publishing.items import MAX_ROWS, Column, Table, lane_title
from cuefuse._report.publishing.spelling import StandIns, code_points
from cuefuse._storage.outputs import plain

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

HEADINGS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1",
    "within_subject_auc": "AUC within subjects",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "decided": "Share decided",
    "accuracy_when_decided": "Accuracy when decided",
    "mae": "Mean absolute error",
    "correlation": "Correlation",
    "ccc": "Concordance (CCC)",
}
RATING_FIGURES = ("mae", "correlation", "ccc")
# More classes than this do not fit a page's width as headings, and are numbered.
MAX_HEADINGS = 8
LANE, CLASS, RECORDING = Column("lane", "Lane"), Column("class", "Class"), Column("id", "Recording")
RECORDINGS, SUBJECTS = Column("n", "Recordings", formats.count), Column("subjects", "Subjects", formats.count)

Row = dict[str, Any]
percent: Callable[[float], str] = "{:.0%}".format


def tables(evaluation: "Results", values: Mapping[str, Any]) -> Iterator[Table]:
    """Every table, in the report's order. One that does not apply to the study has no rows."""
    parts = (_ratings, _results, _comparisons, rivals, _permutation, _audit, _amounts, measured, _segments, _guessed)
    for part in (*parts, cues, reliance, _search, _subjects, _omissions):
        yield from part(evaluation)
    yield _confusion(list(evaluation.metrics["classes"]), values["confusion"])


def _confusion(names: list[str], counts: list[list[float]]) -> Table:
    keys = [f"predicted {name}" for name in names]
    rows = [{"class": name} | dict(zip(keys, row, strict=True)) for name, row in zip(names, counts, strict=True)]
    caption = "Recordings by true class (rows) and most probable class (columns), per repeat."
    first = Column("class", "True class")
    if len(names) > MAX_HEADINGS:
        rows = [row | {"numbered": f"{number}. {row['class']}"} for number, row in enumerate(rows, start=1)]
        first, names = Column("numbered", "True class"), [str(number + 1) for number in range(len(names))]
    columns = [Column(key, name, formats.count) for key, name in zip(keys, names, strict=True)]
    return Table("confusion", caption, rows, [first, *columns[:MAX_ROWS]])


def stand_ins(used: StandIns) -> Table:
    """The key to the words that could not be set."""
    rows = [{"stand_in": own, "word": word, "code_points": code_points(word)} for word, own in used.given.items()]
    caption = "Words in angle brackets stand for words that the fonts lack. The CSV and SVG files have the originals."
    return Table("stand-ins", caption, rows, [Column("stand_in", "Stand-in"), Column("code_points", "Unicode")], False)


def _figures(figures: Mapping[str, Any], suffix: str = "") -> Row:
    """A set of figures as one row, each with the ends of its interval."""
    row = {name + suffix: figures[name] for name in ("n", "subjects") if name in figures}
    for name in HEADINGS:
        if name in figures:
            low, high = figures["intervals"].get(name) or (None, None)
            row |= {name + suffix: figures[name], f"{name}{suffix}_low": low, f"{name}{suffix}_high": high}
    return row


def _show(evaluation: "Results", name: str, signed: bool = False) -> Callable[[float], str]:
    digits = verdict.digits(evaluation.metrics["fused"]["intervals"]["auc"])
    if name == "mae" and evaluation.metrics["rating"]:
        digits = notebook.error_digits(evaluation.metrics)
    return partial(formats.figure, name=name, signed=signed, digits=digits)


def _columns(evaluation: "Results", *names: str) -> list[Column]:
    return [Column(name, HEADINGS[name], _show(evaluation, name)) for name in names]


def _difference(evaluation: "Results", name: str, suffix: str, heading: str) -> Column:
    return Column(name + suffix, heading, _show(evaluation, name, signed=True))


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _intervals(evaluation: "Results") -> str:
    return f"Brackets hold 95% intervals, from resampling {methods.unit(evaluation)}."


def _lane_rows(metrics: Mapping[str, Any]) -> list[Row]:
    return [
        {"lane": name, "leaking": figures.get("leaking", metrics["leaking"])} | _figures(figures)
        for name, figures in notebook.figure_rows(metrics)
    ]


def _with_fused(found: Mapping[str, Any], metrics: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [*((lane_title(name, metrics), own) for name, own in found["modalities"].items()), ("fused", found["fused"])]


def _results(evaluation: "Results") -> Iterator[Table]:
    metrics = evaluation.metrics
    rows = [row for row in _lane_rows(metrics) if "auc" in row]
    f1 = f"that of “{metrics['positive']}”" if metrics["positive"] else "the mean over classes"
    caption = (
        f"Results of each lane and of their fusion: {metrics['design']['description']}. {_intervals(evaluation)} "
        f"Chance is 0.50 for AUC and {1 / len(metrics['classes']):.0%} for balanced accuracy. F1 is {f1}."
    )
    names = ("auc", "accuracy", "balanced_accuracy", "f1", "within_subject_auc")
    yield Table("results", caption, rows, [LANE, RECORDINGS, SUBJECTS, *_columns(evaluation, *names)])
    caption = (
        "Quality of the probabilities, where lower is better, and the decisions that were made. A lane's figures come "
        f"from its classifier's own, uncalibrated probabilities. {_intervals(evaluation)}"
    )
    names = ("log_loss", "brier", "calibration_error", "decided", "accuracy_when_decided")
    yield Table("probabilities", caption, _only(rows, names), [LANE, *_columns(evaluation, *names)])


def _only(rows: list[Row], names: tuple[str, ...]) -> list[Row]:
    kept = {"lane", "leaking", "n", "subjects", *(name + end for name in names for end in ("", "_low", "_high"))}
    return [{key: value for key, value in row.items() if key in kept} for row in rows]


def _ratings(evaluation: "Results") -> Iterator[Table]:
    metrics = evaluation.metrics
    if metrics["rating"]:
        rows = _lane_rows(metrics)
        caption = f"Predicted against true ratings, beside always guessing the mean. {_intervals(evaluation)}"
        yield Table("ratings", caption, _only(rows, RATING_FIGURES), [LANE, *_columns(evaluation, *RATING_FIGURES)])


def _comparisons(evaluation: "Results") -> Iterator[Table]:
    metrics = evaluation.metrics
    others = dict(metrics["comparisons"])
    early = others.pop("early_fusion", None)
    own = {**metrics, "title": "the study's split" + (" (leaking)" if metrics["leaking"] else "")}
    rows = [
        {"lane": name, "split": split["title"], "leaking": split["leaking"]} | _figures(figures)
        for split in ([own, *others.values()] if others else [])
        for name, figures in _with_fused(split, metrics)
    ]
    caption = (
        f"The same study under another split. One that leaks does not describe new people. {_intervals(evaluation)}"
    )
    columns = [Column("split", "Split"), LANE, *_columns(evaluation, "auc", "accuracy")]
    yield Table("splits", caption, rows, columns, split=False)

    pairs = [("early fusion minus late fusion", early["minus_late_fusion"])] if early else []
    lanes = metrics["modalities"].items()
    pairs += [
        (f"fused minus {name} (reference)", own["fused_minus_lane"]) for name, own in lanes if own.get("reference")
    ]
    names = ("auc", "accuracy", "balanced_accuracy", *RATING_FIGURES)
    yield Table(
        "comparisons",
        f"Paired differences on the same folds and recordings. {_intervals(evaluation)}",
        [{"comparison": title} | _figures(difference) for title, difference in pairs],
        [Column("comparison", "Comparison"), RECORDINGS, *(_difference(evaluation, n, "", HEADINGS[n]) for n in names)],
    )


def rivals(evaluation: "Results") -> Iterator[Table]:
    """The fusion rules, and the combinations of lanes, each beside the best lane."""
    metrics = evaluation.metrics
    combinations = listings.combinations(metrics["combinations"], evaluation.recording_list.settings.lanes)
    rule = metrics["design"]["rule"]
    for name, first, found, title in (
        ("rules", Column("rule", "Rule"), metrics["rules"], f"Fusion rules, of which the study's own is “{rule}”"),
        ("combinations", Column("lanes", "Lanes"), combinations, f"Combinations of lanes under the rule “{rule}”"),
    ):
        rows = [
            {first.key: key} | _figures(own) | _figures(own["minus_best_lane"], "_minus_best_lane")
            for key, own in listings.by_auc(found)
        ]
        caption = (
            f"{title}, each paired with the best lane, “{metrics['best_lane']}”. The top row is optimistic, since it "
            "is picked on the recordings that score it."
        )
        gain = _difference(evaluation, "auc", "_minus_best_lane", "AUC minus best lane")
        columns = [first, RECORDINGS, *_columns(evaluation, "auc"), gain]
        columns += _columns(evaluation, "balanced_accuracy", "log_loss")
        yield Table(name, f"{caption} {_intervals(evaluation)}", rows, columns)


def _permutation(evaluation: "Results") -> Iterator[Table]:
    test = evaluation.metrics["permutation"]
    if test:
        found = _with_fused(test, evaluation.metrics)
        columns = [*_columns(evaluation, "auc"), Column("p", "p", formats.p_value)]
        if evaluation.metrics["rating"]:
            columns = [*_columns(evaluation, "correlation"), Column("p_correlation", "p", formats.p_value), *columns]
        rows = [{"lane": name} | {column.key: own[column.key] for column in columns} for name, own in found]
        caption = (
            f"Permutation test with {formats.counted(test['permutations'], 'shuffle')} of the labels, on the first "
            "repeat. The lanes' p values are not corrected for their number."
        )
        yield Table("permutation", caption, rows, [LANE, *columns])


def _audit(evaluation: "Results") -> Iterator[Table]:
    metrics = evaluation.metrics
    audit = metrics["audit"]
    checked = listings.audited(audit)
    scores = [RECORDINGS, *_columns(evaluation, "accuracy", "balanced_accuracy", "auc")]
    rows = [
        {"variable": name} | _figures(found["alone"]) | _figures(found["fused_minus_alone"], "_fused_lead")
        for name, found in checked
    ]
    leads = [
        _difference(evaluation, "balanced_accuracy", "_fused_lead", "Fused lead in balanced accuracy"),
        _difference(evaluation, "auc", "_fused_lead", "Fused lead in AUC"),
    ]
    caption = "The label predicted from each variable alone, in the same folds, and the fused result's lead over it."
    columns = [Column("variable", "Knowing only"), *scores, *leads]
    yield Table("confounds", f"{caption} {_intervals(evaluation)}", rows, columns)

    rows = [
        {"variable": name, "group": group} | _figures(figures)
        for name, found in checked
        for group, figures in found.get("groups", {}).items()
    ]
    columns = [Column("variable", "Variable"), Column("group", "Group"), *scores, SUBJECTS]
    yield Table("groups", f"The fused result within each group. {_intervals(evaluation)}", rows, columns)

    rows = [
        {"lane": lane, "class": name, "absent": own["absent"], "n": own["of"], "share": own["absent"] / own["of"]}
        | {"uneven": _yes_or_no(found["flagged"])}
        for lane, found in (audit["absence_by_lane"] or {}).items()
        for name, own in listings.by_absence(found["classes"])
    ]
    columns = [LANE, CLASS, RECORDINGS, Column("absent", "Absent", formats.count), Column("share", "Share", percent)]
    yield Table("absence", "Absent lanes by class.", rows, [*columns, Column("uneven", "Uneven")], split=False)


def _amounts(evaluation: "Results") -> Iterator[Table]:
    rows = []
    for lane, entries in evaluation.metrics["audit"]["amounts"].items():
        for entry in entries:
            means = listings.by_mean(entry["classes"])
            row = {"lane": lane, "amount": verdict.amount_title(entry)}
            for key, (name, mean) in (("highest", means[0]), ("lowest", means[-1])):
                row[key] = f"{name}: {verdict.amount_text(mean, entry['unit'])}"
            row |= _figures(entry["alone"]) | _figures(entry["lane_minus_alone"], "_lane_lead")
            row["may_explain"] = ", ".join(entry["explains"]) or "no"
            rows.append(row | {f"mean in {name}": mean for name, mean in means})
    columns = [
        LANE,
        Column("amount", "Knowing only"),
        Column("highest", "Highest mean"),
        Column("lowest", "Lowest mean"),
    ]
    columns += [*_columns(evaluation, "auc"), _difference(evaluation, "auc", "_lane_lead", "The lane's lead")]
    caption = (
        f"The label predicted from the amount of a lane's input alone, in the same folds. {_intervals(evaluation)}"
    )
    yield Table("amounts", caption, rows, [*columns, Column("may_explain", "May explain")])


def measured(evaluation: "Results") -> Iterator[Table]:
    """The share that each lane measured, by class, and then the recordings with the least."""
    by_class, worst = [], []
    for lane, found in evaluation.metrics["measured"].items():
        varies = len({own["share"] for own in found["classes"].values()}) > 1
        for name, own in (("all", found), *(found["classes"].items() if varies else ())):
            row = {"lane": lane, "class": name, "n": own["recordings"]}
            row |= {key: own[key] for key in ("absent", "share", "values", "time")}
            by_class.append(row | dict(zip(("median_low", "median", "median_high"), own["quartiles"], strict=True)))
        worst += [{"lane": lane} | row for row in found["worst"]]
    shares = [Column("share", "Measured", percent), Column("values", "Of values", percent)]
    shares.append(Column("time", "Of time", percent))
    caption = (
        "The mean share of a recording that each lane measured: that of its values, times that of its time. An absent "
        "lane counts as zero. Classes are listed where they differ."
    )
    columns = [LANE, CLASS, RECORDINGS, Column("absent", "Absent", formats.count), *shares]
    yield Table("measured", caption, by_class, [*columns, Column("median", "Median [quartiles]", percent)], False)
    columns = [LANE, RECORDING, Column("label", "Class"), *shares, Column("reason", "Absent because")]
    yield Table("least-measured", "The recordings of which each lane measured least.", worst, columns, split=False)


def _segments(evaluation: "Results") -> Iterator[Table]:
    by_class, most = [], []
    for lanes, found in alike(evaluation.metrics["segments"]):
        for name, own in (*found["classes"].items(), ("all", found)):
            by_class.append({"lane": lanes, "class": name} | {key: own[key] for key in ("kept", "left_out", "share")})
        most += [{"lane": lanes} | row for row in found["most"]]
    seconds = [Column("kept", "Kept (s)", "{:,.1f}".format), Column("left_out", "Left out (s)", "{:,.1f}".format)]
    seconds.append(Column("share", "Share left out", percent))
    caption = "Speech that was left out, as it was not the subject's."
    yield Table("speech-left-out", caption, by_class, [LANE, CLASS, *seconds], split=False)
    columns = [LANE, RECORDING, Column("label", "Class"), *seconds]
    yield Table("most-left-out", "The recordings that lost most speech.", most, columns, split=False)


def _guessed(evaluation: "Results") -> Iterator[Table]:
    guessed = evaluation.metrics["guessed_subjects"].items()
    rows = [{"input": column, "id": name, "person": person} for column, own in guessed for name, person in own.items()]
    columns = [Column("input", "Input"), RECORDING, Column("person", "Person", str)]
    yield Table("guessed-subjects", "Who was followed, where several people were in view.", rows, columns, split=False)


def cues(evaluation: "Results") -> Iterator[Table]:
    """The clearest named cues of each lane."""
    rows = []
    for lane, view in evaluation.lanes.items():
        named = view.cues[~listings.is_numbered(view.cues["feature"])]
        named = named.rename(columns={"low": "effect_low", "high": "effect_high"})
        rows += [{"lane": lane} | row for row in plain(named.head(listings.MAX_CUES).to_dict("records"))]
    labels = evaluation.recording_list.labels
    binary = len(labels.classes) == 2
    higher = f"“{labels.positive or labels.classes[0]}”" if binary else "the class than in the rest"
    caption = (
        f"The named features that differ most clearly between classes, with {methods.unit(evaluation)} as the unit. "
        f"The effect is Hedges' g, positive where the feature is higher in {higher}. Its 95% interval is not "
        "corrected; the corrected p is Holm's over all of the lane's features."
    )
    columns = [LANE, Column("feature", "Feature"), *([] if binary else [CLASS])]
    columns.append(Column("effect", "Effect", partial(formats.figure, signed=True, digits=2)))
    columns += [Column("p", "p", formats.p_value), Column("p_corrected", "Corrected p", formats.p_value), SUBJECTS]
    yield Table("cues", caption, rows, columns, split=False)


def reliance(evaluation: "Results") -> Iterator[Table]:
    """The features that moved each lane's held-out answers most."""
    lanes = evaluation.metrics["reliance"].items()
    rows = [{"lane": lane} | row for lane, own in lanes for row in own["features"] if row["importance"]]
    caption = (
        "The features that each lane relied on most: how far each moved the lane's log-odds for held-out recordings, "
        "on average. A stable one is among the largest in most folds, and favours the true class of held-out people."
    )
    columns = [LANE, Column("feature", "Feature"), Column("importance", "Log-odds", "{:.2f}".format)]
    columns += [Column("share", "Share", percent), Column("top_folds", f"Folds in the top {TOP}", percent)]
    columns += [Column("p", "Corrected p", formats.p_value), Column("stable", "Stable", _yes_or_no)]
    yield Table("reliance", caption, rows, columns)


def _search(evaluation: "Results") -> Iterator[Table]:
    rows = [
        {"lane": lane, "candidate": methods.assignments(each["settings"]), "chosen": each["chosen"]}
        for lane, tried in evaluation.metrics["search"].items()
        for each in sorted(tried, key=lambda each: -each["chosen"])
    ]
    columns = [LANE, Column("candidate", "Candidate"), Column("chosen", "Folds that chose it", formats.count)]
    yield Table("search", "The settings among which each fold chose on its own training data.", rows, columns)


def _subjects(evaluation: "Results") -> Iterator[Table]:
    keys = ("labels", "n", "errors", "accuracy", "support", "decided")
    rows = [
        {"subject": own["name"]} | {key: own[key] for key in keys}
        for own in listings.subjects(evaluation.outcome, evaluation.recording_list.labels)
    ]
    columns = [Column("subject", "Subject"), Column("labels", "Labels"), RECORDINGS]
    columns += [Column("errors", "Errors", formats.count), Column("accuracy", "Accuracy", percent)]
    columns += [Column("support", "Mean probability of the true class", "{:.2f}".format)]
    caption = "The fused result of each subject, most errors first."
    yield Table("subjects", caption, rows, [*columns, Column("decided", "Decided", percent)])


def _omissions(evaluation: "Results") -> Iterator[Table]:
    left_out = evaluation.metrics["left_out"].items()
    rows = [{"lane": lane, "column": name, "why": why} for lane, own in left_out for name, why in own.items()]
    columns = [LANE, Column("column", "Column"), Column("why", "Why")]
    yield Table("columns-left-out", "Columns that were not used as features.", rows, columns, split=False)
