"""Keeping a library's import from moving the caller's `random` sequence."""

import random
from functools import cache
from importlib import import_module

# What rich.style draws when it is imported.
DRAWN_BITS = 24


@cache
def forestall_draws() -> None:
    """scikit-learn imports rich, which draws one number from `random`. Import that part first, and undo the draw.

    If another thread has drawn meanwhile nothing is undone, as it would then get its numbers twice.
    """
    before = random.getstate()
    twin = random.Random()
    twin.setstate(before)
    twin.getrandbits(DRAWN_BITS)
    import_module("rich.style")
    if random.getstate() == twin.getstate():
        random.setstate(before)
