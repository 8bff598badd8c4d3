"""The works that this plugin's components follow, as BibTeX."""

LIARS_WALK = """@misc{randhavane2019liars,
    author = {Randhavane, Tanmay and Bhattacharya, Uttaran and Kapsaskis, Kyra and Gray, Kurt and Bera, Aniket and
        Manocha, Dinesh},
    title = {The Liar's Walk: Detecting Deception with Gait and Gesture},
    howpublished = {arXiv:1912.06874},
    year = {2019},
}"""
