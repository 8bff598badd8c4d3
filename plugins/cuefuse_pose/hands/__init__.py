"""The subject's own hands, looked for a few times a second."""
