"""How well a study does on people whom it has not seen."""
