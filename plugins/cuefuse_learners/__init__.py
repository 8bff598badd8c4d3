"""Classic classifiers and the fusion rules."""

from cuefuse.hooks import Components, hookimpl


@hookimpl
def cuefuse_classifiers() -> Components:
    return {
        "logistic": "cuefuse_learners.linear:Logistic",
        "lda": "cuefuse_learners.linear:LDA",
        "svm": "cuefuse_learners.nonlinear:SVM",
        "knn": "cuefuse_learners.nonlinear:KNN",
        "tree": "cuefuse_learners.trees:Tree",
        "forest": "cuefuse_learners.trees:Forest",
        "naive-bayes": "cuefuse_learners.nonlinear:NaiveBayes",
        "adaboost": "cuefuse_learners.trees:AdaBoost",
        "boosting": "cuefuse_learners.trees:Boosting",
        "mlp": "cuefuse_learners.nonlinear:MLP",
    }


@hookimpl
def cuefuse_fusers() -> Components:
    return {
        "best": "cuefuse_learners.stacking:Best",
        "max": "cuefuse_learners.rules:Max",
        "mean": "cuefuse_learners.rules:Mean",
        "median": "cuefuse_learners.rules:Median",
        "product": "cuefuse_learners.rules:Product",
        "stack": "cuefuse_learners.stacking:Stack",
        "vote": "cuefuse_learners.rules:Vote",
        "weighted": "cuefuse_learners.stacking:Weighted",
    }
