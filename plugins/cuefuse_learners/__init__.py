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
    return {"mean": "cuefuse_learners.rules:Mean", "stack": "cuefuse_learners.stacking:Stack"}
