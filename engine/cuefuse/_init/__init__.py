"""Drafting a manifest and a config from a folder of recordings."""
