"""The works that this plugin's components follow, as BibTeX."""

BODILY_CUES = """@article{poppe2024mining,
    author = {Poppe, Ronald and others},
    title = {Mining Bodily Cues to Deception},
    journal = {Journal of Nonverbal Behavior},
    volume = {48},
    number = {1},
    pages = {137--159},
    doi = {10.1007/s10919-023-00450-9},
    year = {2024},
}"""
