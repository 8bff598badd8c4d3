"""Files that cuefuse writes: whole or not at all, and never executable."""
