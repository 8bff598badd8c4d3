"""The four methods on the Real-life Trial clips, alone and with the lanes of `study.toml`. Takes a quarter of an hour.

Features go to the usual cache, so a second run is quick.
"""

import tomllib

import cuefuse
from measuring import DATA, ROOT, show

methods, annotated = (
    tomllib.loads((ROOT / "examples/real-life-trial" / name).read_text(encoding="utf-8"))
    for name in ("methods.toml", "study.toml")
)
everything = methods | {"modalities": methods["modalities"] | annotated["modalities"]}

for title, config in (("No human annotation", methods), ("All lanes, speech from the subject's turns", everything)):
    metrics = cuefuse.Engine.from_config(config, manifest=DATA / "real-life-trial/manifest.csv").evaluate().metrics
    show(title, "")
    for name, figures in (metrics["modalities"] | {"fused": metrics["fused"]}).items():
        low, high = figures["intervals"]["auc"]
        scores = f"accuracy {figures['accuracy']:.2f}, AUC {figures['auc']:.2f} ({low:.2f} to {high:.2f})"
        show(f"  {name}, {figures['n']} clips", scores)
    print(*metrics["summary"], *metrics["warnings"], sep="\n")
