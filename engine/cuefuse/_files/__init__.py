"""Helpers for files that every layer may use: atomic writes, digests, zips, and arrays kept on disk."""
