"""The works that this plugin's components follow, as BibTeX."""

BLOB_MOTION = """@misc{blobmotion,
    title = {Deception Detection Via Blob Motion Pattern Analysis},
}"""
