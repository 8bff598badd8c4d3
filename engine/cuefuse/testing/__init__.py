"""Checks that a plugin keeps the contracts of its components. `cuefuse plugins check` runs the same.

In a test file::

    def test_contract():
        check_plugin("my_plugin")

    @parametrize_with_checks("my_plugin")
    def test_each_rule(check):
        check()

A plugin is named by its entry point, module, distribution or path, or is given as an object. A component's name
checks it alone. See `Example` for how a component supplies its own inputs and options.

Rules for all components:

- `definition`: It has the members of its kind and a name of its own, and its options can be saved.
- `output`: It gives its signal, `Features` or probabilities, in the right shape.
- `absent_input`: It copes with an empty file, silence, nobody in view, an empty cut, a single step, or NaN.
- `determinism`: Two runs agree exactly.
- `input_unchanged`: It leaves the file, signal or features as they were.
- `side_effects`: It does not print, use a global random generator, or change the environment or the root logger.
  A new torch module draws its weights from the global generator, so build one on the "meta" device to load it.
- `workers`: It gives the same result in another process.

For readers and converters:

- `damaged_files`: A damaged file costs only its recording, and no values are made up for it.
- `duration`: The stated duration is not less than what is read.
- `cutting`: Cuts of its signal lie end to end, and join up to the whole.
- `chunking`, `sessions`: The output depends neither on the chunks' sizes nor on another session.
- `caching`: The output comes back from the cache unchanged.

For extractors:

- `feature_names`, `no_memory`: All recordings get the same names, and no result depends on an earlier one.
- `batches`: In a batch, each signal gets what `extract` gives it alone.
- `descriptions`: `feature_descriptions` has the right form, and fits its features.

For classifiers and fusers:

- `three_classes`, `class_order`: It takes three classes or raises `InputError`, and its columns follow `y`.
- `independent_rows`, `state_unchanged`: A row alone gets the same answer, and predicting changes no attribute.
- `details`: There is one JSON value for each row.
- `saving`: It predicts the same after saving and loading.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from cuefuse.errors import itemised
from cuefuse.testing._example import Example

__all__ = ["Example", "check_plugin", "parametrize_with_checks"]

Test = TypeVar("Test", bound=Callable[..., Any])


def check_plugin(
    plugin: object, *, examples: Mapping[str, Iterable[Any]] | None = None, plugins: Iterable[object] = ()
) -> None:
    """Raise `AssertionError` with every rule that a component breaks. Checks that cannot be run give a warning.

    Args:
        plugin: An entry point's, module's, distribution's or component's name, a path, or an object with hooks.
        examples: By a component's name, examples in place of its own.
        plugins: Other plugins that this one needs, and that are not installed.
    """
    from cuefuse.testing._suite import Suite

    __tracebackhide__ = True
    with Suite([plugin], examples, plugins) as suite:
        outcomes = [check.run() for check in suite.checks()]
    if skipped := [str(outcome) for outcome in outcomes if outcome.status == "skipped"]:
        warnings.warn(itemised("Some checks could not be run:", skipped), stacklevel=2)
    if failed := [str(outcome) for outcome in outcomes if outcome.status == "failed"]:
        raise AssertionError(itemised(f"{len(failed)} of {len(outcomes)} checks failed:", failed, len(failed)))


def parametrize_with_checks(
    *checked: object, examples: Mapping[str, Iterable[Any]] | None = None, plugins: Iterable[object] = ()
) -> Callable[[Test], Test]:
    """Make a pytest test for each component and rule.

    Args:
        checked: The plugins, each as `check_plugin` takes it.
        examples: By a component's name, examples in place of its own.
        plugins: Other plugins that these need, and that are not installed.

    Returns:
        A decorator for a test that takes `check`, and calls it.
    """
    import pytest

    from cuefuse.testing._suite import Suite

    return pytest.mark.parametrize("check", Suite(checked, examples, plugins).checks(), ids=str)
