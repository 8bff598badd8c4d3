"""The lanes for a sound or video file that comes without a study or a model."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from cuefuse._extraction.signals import read
from cuefuse._registry.presets import converted_from, file_readers, presets
from cuefuse._registry.registry import Registry
from cuefuse._study.config import AUTO
from cuefuse.errors import InputError, NoSignal, UnreadableFile, listing
from cuefuse.signals import Text, Video, Waveform


def lone_config(path: Path, kind: str | None, plugins: Collection[object] = ()) -> tuple[dict[str, Any], str]:
    """Make a config whose lanes show one file.

    Args:
        kind: The one modality to show. With None, each that only a video can feed and that may suit any video, and
            if the file has sound, its turns and words.
        plugins: Plugins to use beside the installed ones.

    Returns:
        The config, and the name of its input.
    """
    registry = Registry(plugins)
    has_sound = _has(path, Waveform, plugins)
    column = "audio" if has_sound and not _has(path, Video, plugins) else "video"
    talk = _text_modalities(registry)
    if kind:
        kinds = [kind]
    else:
        kinds = _video_modalities(registry) if column == "video" else []
        kinds += talk[:1] if has_sound else []
    lanes = {name: {"kind": name, "input": column} | ({"segments": AUTO} if name in talk else {}) for name in kinds}
    return {"modalities": lanes}, column


def talk_config(column: str, plugins: Collection[object] = ()) -> dict[str, Any]:
    """Make a config with one lane, which reads the words in the input `column`."""
    registry = Registry(plugins)
    kinds = _text_modalities(registry)
    if not kinds:
        raise InputError(f"No installed modality reads words.{registry.failures()}")
    return {"modalities": {kinds[0]: {"kind": kinds[0], "input": column}}}


def _has(path: Path, signal: type, plugins: Collection[object]) -> bool:
    try:
        read(path, signal, plugins=plugins)
    except (NoSignal, UnreadableFile):
        return False
    except InputError:
        pass  # It needs an option, as the lane will say.
    return True


def _text_modalities(registry: Registry) -> list[str]:
    return [preset.name for preset in presets(registry) if preset.reads is Text and not preset.modality.needs]


def _video_modalities(registry: Registry) -> list[str]:
    from_files = [reader.gives for _, reader in file_readers(registry)]
    signals = [Video, *(signal for signal in converted_from(registry, Video) if signal not in from_files)]
    installed = presets(registry)
    # A need that is judged from the footage is one that the preview lets the user see for themselves.
    shown = [preset for preset in installed if preset.modality.judge or not preset.modality.needs]
    found = [preset.name for preset in shown if preset.reads in signals]
    if not found:
        names = listing(preset.name for preset in installed)
        raise InputError(f"No modality is made for video alone. Name one with --kind: {names}.{registry.failures()}")
    return found
