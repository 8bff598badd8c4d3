"""Facts about writing systems."""

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
"""Unicode's blocks for Thai, Lao, Myanmar, Khmer, kana and Han, which are written without spaces.

They are ranges, to be put between the square brackets of a regular expression.
"""
