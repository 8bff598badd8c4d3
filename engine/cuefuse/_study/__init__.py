"""A study as its user describes it: config, manifest and lanes."""
