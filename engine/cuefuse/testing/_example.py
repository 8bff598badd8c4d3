"""What a component is tried on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Example:
    """An input and options to check a component with.

    There are samples of the built-in signals, and made-up data for classifiers and fusers. A component that needs
    more, such as a reader of a new format or anything with a required option, has a class method `examples`. It gets
    an empty folder to write into, and returns or yields examples. A bare input stands for `Example(input)`::

        @classmethod
        def examples(cls, folder: Path) -> Iterator[Path]:
            for number in range(2):
                path = folder / f"{number}.eda"
                path.write_text(f"0.5 {number} 0.7")
                yield path

        @classmethod
        def examples(cls, folder: Path) -> list[Example]:
            return [Example(options={"weights": write_some_weights(folder / "weights.pt")})]

    What a reader or converter makes of its examples serves every component that reads that signal, so a plugin with a
    signal of its own needs `examples` on its reader alone. Give two or more different inputs.

    Attributes:
        input: For a reader, a path. For a converter or an extractor, a signal or a path to read it from; a
            converter of several signals may have a tuple of those. For a classifier that needs particular features,
            the `Features` of one recording. None means the usual samples.
        options: As in a config. The component is checked under each different set of options.
        empty: The input holds nothing to measure, so `NoSignal` is a right answer.
    """

    input: Any = None
    options: Mapping[str, Any] = field(default_factory=dict)
    empty: bool = False
