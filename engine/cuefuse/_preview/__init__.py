"""A video that shows what the lanes saw in a recording."""
