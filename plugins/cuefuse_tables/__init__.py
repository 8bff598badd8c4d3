"""Tables, arrays and scores."""

from cuefuse.hooks import Components, Modality, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    """Offer the readers of sheets and arrays."""
    return {
        "sheet": "cuefuse_tables.readers:SheetReader",
        "array": "cuefuse_tables.readers:ArrayReader",
    }


@hookimpl
def cuefuse_features() -> Components:
    """Offer a table's columns and another system's scores as features."""
    return {
        "columns": "cuefuse_tables.columns:Columns",
        "scores": "cuefuse_tables.scores:Scores",
    }


@hookimpl
def cuefuse_classifiers() -> Components:
    """Offer the classifier that passes another system's probabilities on."""
    return {"passthrough": "cuefuse_tables.passthrough:Passthrough"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    """Offer the modalities `table` and `scores`."""
    return {
        "table": Modality(["columns"], "logistic", "Columns of a CSV, xlsx or .npy file"),
        "scores": Modality(
            ["scores"], "passthrough", "Another system's class probabilities", needs="a column for each class"
        ),
    }
