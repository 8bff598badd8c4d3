"""What public modules too need of files: writing whole, digests, zips, and arrays kept on disk."""
