"""What a researcher would write with scikit-learn for the Diplomacy messages. It prints the AUC.

Its arguments are the messages, cuefuse's `predictions.csv` for the folds, and which fits to make:
`outer`: one for each fold, with C = 0.1.
`nested`: also those without each pair of folds, whose predictions cuefuse calibrates on.
`tuned`: the same, each choosing C in five folds by game among cuefuse's 22 candidates.
"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

messages, predictions, fits = sys.argv[1:]
data = pd.read_csv(messages, keep_default_na=False).merge(pd.read_csv(predictions, usecols=["id", "fold"]))
y, scores = (data.label == "deceptive").to_numpy(), np.zeros(len(data))
folds = sorted(set(data.fold))
for left_out in [*combinations(folds, 1), *(() if fits == "outer" else combinations(folds, 2))]:
    test = data.fold.isin(left_out).to_numpy()
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True)
    X = vectorizer.fit_transform(data.message[~test])
    model = LogisticRegression(C=0.1, class_weight="balanced")
    if fits == "tuned":
        inner = list(GroupKFold(5).split(X, groups=data.game[~test]))
        model = LogisticRegressionCV(Cs=np.logspace(-2, 5, 22), cv=inner, scoring="roc_auc", class_weight="balanced")
    probabilities = model.fit(X, y[~test]).predict_proba(vectorizer.transform(data.message[test]))
    if len(left_out) == 1:
        scores[test] = probabilities[:, 1]
print(f"{roc_auc_score(y, scores):.3f}")
