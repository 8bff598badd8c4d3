"""Why a model answered as it did for one recording: by which features, at which moments and through which words."""

from cuefuse._explanation.result import Explanation
from cuefuse._explanation.run import explain

__all__ = ["Explanation", "explain"]
