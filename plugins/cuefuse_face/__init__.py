"""Named cues of the head, the eyes and the face."""

from cuefuse.hooks import Components, hookimpl


@hookimpl
def cuefuse_features() -> Components:
    """Offer the face's cues as features."""
    return {}
