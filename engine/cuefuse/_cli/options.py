"""The arguments that several commands share, and the checks on them."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from cuefuse.errors import InputError

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
ManifestOption = Annotated[Path | None, typer.Option(help="A manifest to use in place of the study's own.")]
FolderOption = Annotated[Path, typer.Option(help="The folder to write to.")]
Jobs = Annotated[
    int | None, typer.Option(min=0, help="The number of worker processes; 0 for none. [default: one per core]")
]
Device = Annotated[
    str, typer.Option(metavar="auto|cpu|cuda", help="Where networks run. auto takes CUDA if there is a usable GPU.")
]
Timeout = Annotated[float, typer.Option(help="Seconds that a worker may spend on one file or one fit.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="The address of a Dask scheduler, whose cluster then does the work."),
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `cuefuse train` saved.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")]
Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", help="A Python file to run as a plugin. Repeatable.")
]


def named_inputs(inputs: list[str]) -> dict[str, Any]:
    """The inputs of one prediction, from arguments of the form NAME=FILE."""
    from cuefuse._study.baseline import nested_inputs

    if bare := [text for text in inputs if "=" not in text]:
        raise InputError(f"'{bare[0]}': give one manifest, or each input once as NAME=FILE.")
    return nested_inputs([text.partition("=")[::2] for text in inputs])


def check_writable(folder: Path) -> None:
    """Raise `InputError` now, and not after the long work, if nothing can be written into the folder."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write into {existing}: {error.strerror}. Choose another --out.") from None


def check_target(out: Path, *inputs: Path) -> None:
    """Raise `InputError` unless `out` is a file that can be written, and is none of the `inputs`."""
    from cuefuse._storage.outputs import refuse_overwriting

    if out.exists() and not out.is_file():
        raise InputError(f"--out {out} is a {'folder' if out.is_dir() else 'device'}. Name a file.")
    refuse_overwriting([out], inputs)
    check_writable(out.parent)
