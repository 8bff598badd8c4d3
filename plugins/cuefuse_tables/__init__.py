"""Tables, arrays, text and scores."""

from cuefuse.hooks import Components, Modality, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    return {
        "sheet": "cuefuse_tables.readers:SheetReader",
        "array": "cuefuse_tables.readers:ArrayReader",
        "text": "cuefuse_tables.readers:TextReader",
    }


@hookimpl
def cuefuse_features() -> Components:
    return {
        "columns": "cuefuse_tables.columns:Columns",
        "words": "cuefuse_tables.words:Words",
        "scores": "cuefuse_tables.scores:Scores",
    }


@hookimpl
def cuefuse_classifiers() -> Components:
    return {"passthrough": "cuefuse_tables.passthrough:Passthrough"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    return {
        "table": Modality(["columns"], "logistic", "Columns of a CSV, xlsx or .npy file"),
        "text": Modality(["words"], "logistic", "The words of a transcript"),
        "scores": Modality(
            ["scores"], "passthrough", "Another system's class probabilities", needs="a column for each class"
        ),
    }
