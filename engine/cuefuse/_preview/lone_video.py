"""The lanes to show for a video that comes without a study or a model."""

from collections.abc import Iterable
from typing import Any

from cuefuse._registry.presets import converted_from, file_readers, presets
from cuefuse._registry.registry import Registry
from cuefuse.errors import InputError, listing
from cuefuse.signals import Video


def video_config(kind: str | None, plugins: Iterable[object] = ()) -> dict[str, Any]:
    """Make a config whose lanes read the input `video`.

    Args:
        kind: The one modality to show. With None, each that only a video can feed and that suits any recording.
        plugins: Plugins to use beside the installed ones.
    """
    kinds = [kind] if kind else _video_modalities(Registry(plugins))
    return {"modalities": {name: {"kind": name, "input": "video"} for name in kinds}}


def _video_modalities(registry: Registry) -> list[str]:
    from_files = [reader.gives for _, reader in file_readers(registry)]
    signals = [Video, *(signal for signal in converted_from(registry, Video) if signal not in from_files)]
    installed = presets(registry)
    found = [preset.name for preset in installed if preset.reads in signals and not preset.modality.needs]
    if not found:
        names = listing(preset.name for preset in installed)
        raise InputError(f"No modality is made for video alone. Name one with --kind: {names}.{registry.failures()}")
    return found
