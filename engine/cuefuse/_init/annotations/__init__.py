"""Readers of the files that tell about recordings: ELAN's own, its exports, and spreadsheets."""
