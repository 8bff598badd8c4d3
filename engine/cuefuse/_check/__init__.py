"""Finding a study's problems before any long work, by the rules that a run applies."""
