"""A module for each format of transcript. Each turns a file into a `Transcript`."""
