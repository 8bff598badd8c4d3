"""Why there is no decision, and what would change that, in words.

A reason begins in lower case and has no final full stop, since it follows "No decision:".
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from cuefuse._fusion.decision import required_accuracy
from cuefuse._fusion.model import Fusion
from cuefuse._fusion.outlook import Outlook, fewest_groups
from cuefuse._learning.norm_sizes import NormSizes
from cuefuse._study.config import Config
from cuefuse.errors import listing

# With this share of the recordings decided, findings advise no lower `min_accuracy`: it would gain little.
ENOUGH_DECIDED = 0.75
_CALIBRATE = "Set calibrate = true under [fusion]"
_MARK_BASELINE = 'Decisions take a baseline of marked recordings, such as baseline = {phase = "rest"}, or none'


def why_undecided(config: Config, fusion: Fusion, figures: Mapping[str, Any], present: Collection[str]) -> str:
    """The reason for a recording that has the lanes `present`, and whose probability reaches no threshold."""
    if not present:
        return "every lane is absent. Give an input that one of them can measure; each lane's `absent` says why"
    found = _read(figures.get("decisions"))
    if fusion.threshold is None:
        return _never(config, fusion, found)
    reason = f"the probability is below the threshold of {fusion.threshold:.2f}, which {_asked(config)} takes"
    absent = [name for name, lane in config.modalities.items() if name not in present and not lane.reference]
    if absent:
        reason += f". The absent lanes ({listing(absent)}) may add evidence"
    lower = _lower_value(found) if found else "A model trained with a lower value may decide more, and err more"
    return f"{reason}. {lower}" if lower else reason


def why_small_norm(lane: str, sizes: NormSizes, size: int) -> str:
    """The reason for a recording whose baseline in a lane has only `size` recordings."""
    enough = next(count for count in range(size, sizes.least + 1) if not sizes.too_small(count))
    return (
        f"the lane '{lane}' was trained on baselines of {sizes.least} or more recordings, and has {size}. "
        f"Give at least {enough}"
    )


def model_decisions(config: Config, fusion: Fusion) -> dict[str, Any]:
    """What a model keeps among its figures: the fields of its `Outlook`, if it has one, and a `summary` of them."""
    found = _read(fusion.outlook)
    if fusion.threshold is None:
        summary = f"This model never decides: {_never(config, fusion, found)}."
    else:
        share = f", which about {found.decided:.0%} of recordings reach" if found else ""
        summary = f"With {_asked(config)}, this model decides from a probability of {fusion.threshold:.2f}{share}."
        if found and found.advised and found.decided < ENOUGH_DECIDED:
            summary += f" {_lower_value(found)}."
    return {**(fusion.outlook or {}), "summary": summary}


def no_decisions(metrics: Mapping[str, Any], config: Config) -> str | None:
    """The finding of an evaluation whose design allows no decision, or None if it allows them."""
    design = metrics["design"]
    if not design["decides"]:
        lanes = listing(_ranking_lanes(config))
        return (
            f"The answers of {lanes} are relative to the person's other recordings, so no decision is made. "
            f"{_MARK_BASELINE}."
        )
    if not design["calibrated"]:
        remedy = _too_few(config, list(design["priors"].values())) if config.fusion.calibrate else _CALIBRATE
        return f"Probabilities are not calibrated, so no decision is made. {remedy}."
    if not config.fusion.calibrate:
        return (
            "Some classes lack a lane more than others, so probabilities are calibrated. No decision is made. "
            f"{_CALIBRATE}."
        )
    return None


def evaluation_advice(metrics: Mapping[str, Any], config: Config) -> str | None:
    """The finding on why an evaluation's recordings, or some of them, get no decision."""
    design, decided = metrics["design"], metrics["fused"]["decided"]
    found = _read(design.get("outlook"))
    if decided and None not in design["thresholds"]:
        lower = f" {_lower_value(found)}." if found and found.advised and decided < ENOUGH_DECIDED else ""
        return f"The others are below the threshold that {_asked(config)} takes.{lower}" if decided < 1 else None
    without = design["thresholds"].count(None)
    if not without:
        lower = (found and _lower_value(found)) or "It takes features or lanes that tell the classes apart better"
        return f"No recording gets a decision: none reaches the threshold that {_asked(config)} takes. {lower}."
    where = f"In {without} of {len(design['thresholds'])} folds" if decided else "No recording gets a decision:"
    return f"{where} {_not_shown(config, list(design['priors'].values()), found)}."


def _never(config: Config, fusion: Fusion, found: Outlook | None) -> str:
    """Why a model has no threshold."""
    priors = fusion.priors.tolist()
    if _ranking_lanes(config):
        return f'with baseline = "subject", answers are only ranked against the same person\'s others. {_MARK_BASELINE}'
    if not config.fusion.calibrate:
        cause = (
            "the study's calibrate = false makes no decisions" if fusion.calibrated else "the model is not calibrated"
        )
        return f"{cause}. {_CALIBRATE}, and train again"
    if not fusion.calibrated:
        return f"the model is not calibrated. {_too_few(config, priors)}"
    return _not_shown(config, priors, found)


def _not_shown(config: Config, priors: Sequence[float], found: Outlook | None) -> str:
    people, asked = _people(config), _asked(config)
    required = required_accuracy(config.fusion.min_accuracy, max(priors))
    if required > config.fusion.min_accuracy:
        asked = f"{100 * required:.4g}% accuracy, which the largest prior asks beyond {asked},"
    reason = f"no threshold was shown to reach {asked} on unseen {people}"
    if found is None:
        return f"{reason}. Training again tells which value would decide"
    if found.shown <= max(priors):
        return (
            f"{reason}, nor to beat always naming the likeliest class ({max(priors):.0%}). No lower value helps: "
            f"it takes more than {found.groups} {people} to train on, or features that tell the classes apart better"
        )
    shown = (
        f"At best {found.seen:.0%} of answers were right, and {found.groups} {people} to train on "
        f"show only {math.floor(100 * found.shown)}% with confidence"
    )
    if found.groups_needed:
        remedy = f"about {found.groups_needed} {people} like these to train on"
    elif found.shown < required:
        remedy = "features or lanes that tell the classes apart better"
    else:  # The outlook is of the median fold, which showed enough, so its figures would explain nothing.
        shown, remedy = "", f"more {people}"
    sentences = [reason, shown, _lower_value(found), f"Keeping the present value takes {remedy}"]
    return ". ".join(filter(None, sentences))


def _lower_value(found: Outlook) -> str | None:
    if found.advised is None or found.decided_if_advised is None:
        return None
    return (
        f"Training with min_accuracy = {found.advised:g} under [fusion] would decide about "
        f"{found.decided_if_advised:.0%} of recordings"
    )


def _too_few(config: Config, priors: Sequence[float]) -> str:
    fewest = fewest_groups(required_accuracy(config.fusion.min_accuracy, max(priors)))
    return (
        f"There are too few {_people(config)} to hold some out: even without an error, {_asked(config)} takes at least "
        f"{max(math.ceil(fewest / len(priors)), 3)} in each class"
    )


def _asked(config: Config) -> str:
    return f"min_accuracy = {config.fusion.min_accuracy:g}"


def _people(config: Config) -> str:
    return "people" if config.evaluation.group == "subject" else f"values of '{config.evaluation.group}'"


def _ranking_lanes(config: Config) -> list[str]:
    return [name for name, lane in config.modalities.items() if lane.baseline == "subject" and not lane.reference]


def _read(fields: Any) -> Outlook | None:
    """Models of formats 1 and 2 have none."""
    try:
        return Outlook.model_validate(fields)
    except ValidationError:
        return None
