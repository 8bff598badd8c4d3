"""The works that this plugin's components follow, as BibTeX."""

SENTENCE_BERT = """@inproceedings{reimers2019sentence,
    author = {Reimers, Nils and Gurevych, Iryna},
    title = {{Sentence-BERT}: Sentence Embeddings using {Siamese} {BERT-Networks}},
    booktitle = {Proceedings of the 2019 Conference on Empirical Methods in Natural Language Processing},
    publisher = {Association for Computational Linguistics},
    year = {2019},
}"""

LYING_WORDS = """@article{newman2003lying,
    author = {Newman, Matthew L. and Pennebaker, James W. and Berry, Diane S. and Richards, Jane M.},
    title = {Lying Words: Predicting Deception from Linguistic Styles},
    journal = {Personality and Social Psychology Bulletin},
    volume = {29},
    number = {5},
    pages = {665--675},
    doi = {10.1177/0146167203029005010},
    year = {2003},
}"""
