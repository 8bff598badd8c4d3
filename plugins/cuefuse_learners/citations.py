"""The works that this plugin's components follow, as BibTeX."""

SCIKIT_LEARN = """@article{pedregosa2011scikit,
    author = {Pedregosa, F. and Varoquaux, G. and Gramfort, A. and Michel, V. and Thirion, B. and Grisel, O. and
        Blondel, M. and Prettenhofer, P. and Weiss, R. and Dubourg, V. and Vanderplas, J. and Passos, A. and
        Cournapeau, D. and Brucher, M. and Perrot, M. and Duchesnay, E.},
    title = {Scikit-learn: Machine Learning in {Python}},
    journal = {Journal of Machine Learning Research},
    volume = {12},
    pages = {2825--2830},
    year = {2011},
}"""

SHRINKAGE = """@article{ledoit2004well,
    author = {Ledoit and Wolf},
    title = {A Well-Conditioned Estimator for Large-Dimensional Covariance Matrices},
    journal = {Journal of Multivariate Analysis},
    volume = {88},
    number = {2},
    pages = {365--411},
    year = {2004},
}"""

CART = """@book{breiman1984classification,
    author = {Breiman, L. and Friedman, J. and Olshen, R. and Stone, C.},
    title = {Classification and Regression Trees},
    publisher = {Wadsworth},
    year = {1984},
}"""

RANDOM_FORESTS = """@article{breiman2001random,
    author = {Breiman, L.},
    title = {Random Forests},
    journal = {Machine Learning},
    volume = {45},
    number = {1},
    pages = {5--32},
    doi = {10.1023/A:1010933404324},
    year = {2001},
}"""

ADABOOST = """@article{zhu2009multi,
    author = {Zhu, J. and Zou, H. and Rosset, S. and Hastie, T.},
    title = {Multi-class {AdaBoost}},
    journal = {Statistics and its Interface},
    volume = {2},
    number = {3},
    pages = {349--360},
    year = {2009},
}"""

GRADIENT_BOOSTING = """@article{friedman2001greedy,
    author = {Friedman, J. H.},
    title = {Greedy Function Approximation: A Gradient Boosting Machine},
    journal = {Annals of Statistics},
    volume = {29},
    number = {5},
    pages = {1189--1232},
    doi = {10.1214/aos/1013203451},
    year = {2001},
}"""

STACKING = """@article{wolpert1992stacked,
    author = {Wolpert, David H.},
    title = {Stacked generalization},
    journal = {Neural Networks},
    volume = {5},
    number = {2},
    pages = {241--259},
    year = {1992},
}"""
