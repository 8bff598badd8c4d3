"""Drafting a manifest and a config from a folder of recordings. Start reading at `draft.py`, which runs these steps.

| Step | Modules | Gives |
|---|---|---|
| What is in the folder? | `folder`, `kinds`, `annotations` | Inputs, documents of spans, sheets of labels |
| Which files belong together? | `takes`, `marks`, `patterns`, `linking` | Takes |
| Whose are they, and of what class? | `rows`, `tiers` | The manifest's rows |
| Which column gets each file? | `inputs` | The manifest's inputs |
| What can measure them? | `material`, `lanes`, `config` | The config |
"""
