"""A trained study: fitting it, predicting with it, and its file."""
