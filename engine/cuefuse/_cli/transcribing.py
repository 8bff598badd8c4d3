"""The command that writes down who says what."""

import mimetypes
import os
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import cuefuse
from cuefuse._cli.options import Device, FolderOption, Jobs, ManifestOption, Plugins, Scheduler, Timeout, check_writable
from cuefuse._execution import DEFAULT_TIMEOUT
from cuefuse.errors import InputError, listing

if TYPE_CHECKING:
    from cuefuse._report.transcripts import Transcription

# So many files of an unknown ending are opened, to see whether such files have sound.
MAX_TRIED = 3
HOW_TO_USE = """
Correct the words and speakers in a text editor, then name each file in a new column of the manifest, say `transcript`.
  As the words of a lane:  input = "transcript", and no segments
  As the turns of a lane:  segments = "transcript"
The rows' start and stop stay as they are. Running this again leaves corrected files alone."""


def transcribe(
    sources: Annotated[
        list[Path], typer.Argument(metavar="STUDY | FILE... | FOLDER", help="A study, or sound and video files.")
    ],
    out: FolderOption = Path("transcripts"),
    model: Annotated[str | None, typer.Option(help="The recogniser's model: a hub name or a folder.")] = None,
    language: Annotated[
        str | None, typer.Option(help="The spoken language, as a code such as de. [default: detected]")
    ] = None,
    manifest: ManifestOption = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Write each recording's words and speakers as a .vtt file, to correct by hand.

    For a study, the lanes' reader options apply, and the subject is written as the speaker `subject`. A row with
    `start` and `stop` gets only that span, on the sound file's clock. A file that you have edited is left alone.
    """
    from cuefuse._cli import display
    from cuefuse._preview.lone_file import talk_config

    for source in sources:
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
    is_study = any(source.suffix.lower() == ".toml" for source in sources)
    if is_study and sources[1:]:
        raise InputError("Give one study alone, or only recordings.")
    if manifest and not is_study:
        raise InputError("--manifest is for a study. Give the study's .toml file, or leave it out.")
    check_writable(out)
    plugins = plugin or ()
    if model and Path(model).is_dir():
        model = str(Path(model).absolute())
    options = {name: value for name, value in (("model", model), ("language", language)) if value}
    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(
            sources[0] if is_study else talk_config("file", plugins),
            plugins,
            manifest=manifest if is_study else _rows(sources, plugins),
            jobs=jobs,
            device=device,
            scheduler=scheduler,
            timeout=timeout,
            progress=progress,
        )
        done = engine.transcribe(out, **options)
    display.absences(
        {"A transcript": [{"id": id_, "reason": why, "failed": True} for id_, why in done.skipped.items()]}
    )
    if not (done.written or done.kept):
        raise InputError("No recording could be transcribed.")
    display.say(*_summary(done, out))


def _summary(done: "Transcription", out: Path) -> Iterator[str]:
    from cuefuse._report.formats import counted

    if done.silent:
        yield f"No words were heard in {listing(done.silent)}."
    if done.kept:
        names = listing(path.name for path in done.kept.values())
        yield f"Left alone, as edited or of another recording: {names}. Delete one to have it written anew."
    yield f"Wrote {counted(len(done.written), '.vtt file')} to {out}"
    yield HOW_TO_USE
    if done.offsets:
        yield f"The times are those of the sound, so copy {listing(sorted(done.offsets))} to transcript.offset."


def _rows(sources: list[Path], plugins: Collection[object]) -> list[dict[str, str]]:
    """A manifest of the files, and of the recordings in the folders."""
    files: list[Path] = []
    for source in sources:
        found = _recordings_in(source, plugins) if source.is_dir() else [source]
        if not found:
            raise InputError(f"There is no sound or video in {source}.")
        files += found
    paths = list(dict.fromkeys(Path(os.path.normpath(path.absolute())) for path in files))
    return [{"id": name, "file": str(path)} for name, path in zip(_ids(paths), paths, strict=True)]


def _recordings_in(folder: Path, plugins: Collection[object]) -> list[Path]:
    """The files that are named as sound or video, so that a damaged one is reported, and others that have sound."""
    from cuefuse._init.kinds import KindFinder
    from cuefuse._registry.registry import Registry

    finder = KindFinder(Registry(plugins))
    by_ending: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            by_ending.setdefault(finder.ending(path), []).append(path)
    found = []
    for ending, paths in by_ending.items():
        named_so = (mimetypes.guess_type(paths[0].name)[0] or "").startswith(("audio/", "video/"))
        kinds = (finder.kind(path, ending) for path in paths[:MAX_TRIED])
        if named_so or any(kind and cuefuse.Waveform in kind.signals for kind in kinds):
            found += paths
    return sorted(found)


def _ids(paths: list[Path]) -> list[str]:
    """Each file's name without its ending. Those that share one get their ending, or their folders, as well."""
    siblings = Counter(path.with_suffix("") for path in paths)
    names = [path.stem if siblings[path.with_suffix("")] == 1 else path.name for path in paths]
    for depth in range(1, max(len(path.parts) for path in paths) - 1):
        uses = Counter(name.casefold() for name in names)
        for number, path in enumerate(paths):
            if uses[names[number].casefold()] > 1 and depth < len(path.parts) - 1:
                names[number] = f"{path.parts[-1 - depth]}_{names[number]}"
    return names
