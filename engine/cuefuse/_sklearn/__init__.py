"""The engine's learning as a scikit-learn estimator, for features that are already measured."""

from cuefuse._sklearn.classifier import LateFusionClassifier

__all__ = ["LateFusionClassifier"]
