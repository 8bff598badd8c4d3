"""Motion-capture files to `Skeleton`."""
