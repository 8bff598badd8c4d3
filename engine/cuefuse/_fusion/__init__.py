"""From the lanes' probabilities to one calibrated decision."""
