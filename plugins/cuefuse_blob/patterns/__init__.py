"""Motion patterns, the three states behind them, and the `pattern-hmm` classifier."""
