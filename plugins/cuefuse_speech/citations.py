"""The works that this plugin's components follow, as BibTeX."""

SPEECH_DECEPTION = """@article{jiang2023speech,
    author = {Jiang, Youjun and Chen, Haibo and Yuan, Shusen and Xing, Hongbo and Cao, Yewen and Wang, Deqiang and
        Xiong, Hailiang},
    title = {Speech Deception Detection Based on {EMD} and Temporal Neural Network},
    journal = {Computational Intelligence and Neuroscience},
    volume = {2023},
    pages = {6670869},
    doi = {10.1155/2023/6670869},
    year = {2023},
}"""

EMD = """@article{huang1998empirical,
    author = {Huang, N. E. and others},
    title = {The empirical mode decomposition and the {Hilbert} spectrum for nonlinear and non-stationary time
        series analysis},
    journal = {Proceedings of the Royal Society of London A},
    volume = {454},
    pages = {903--995},
    year = {1998},
}"""

LMD = """@article{smith2005local,
    author = {Smith, Jonathan S.},
    title = {The local mean decomposition and its application to {EEG} perception data},
    journal = {Journal of the Royal Society Interface},
    volume = {2},
    number = {5},
    pages = {443--454},
    year = {2005},
}"""

VMD = """@article{dragomiretskiy2014variational,
    author = {Dragomiretskiy, K. and Zosso, D.},
    title = {Variational Mode Decomposition},
    journal = {IEEE Transactions on Signal Processing},
    volume = {62},
    number = {3},
    pages = {531--544},
    doi = {10.1109/TSP.2013.2288675},
    year = {2014},
}"""

PITCH = """@article{boersma1993accurate,
    author = {Boersma, P.},
    title = {Accurate short-term analysis of the fundamental frequency and the harmonics-to-noise ratio of a sampled
        sound},
    journal = {Proceedings of the Institute of Phonetic Sciences},
    volume = {17},
    pages = {97--110},
    year = {1993},
}"""
