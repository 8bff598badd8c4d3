"""The cues of style in words, each with its unit."""

_KINDS_OF_WORDS = {
    "pronouns_first_singular": "Words for oneself (I, my)",
    "pronouns_first_plural": "Words for one's group (we, our)",
    "pronouns_second": "Words for the listener (you)",
    "pronouns_third": "Words for other people (she, them)",
    "pronouns_impersonal": "Impersonal pronouns (it, someone)",
    "negation_words": "Negations (no, never)",
    "hedge_words": "Hedges (maybe, I think)",
    "certainty_words": "Words of certainty (always, definitely)",
    "honesty_claims": "Claims of honesty (honestly, I swear)",
    "exclusive_words": "Words that exclude (but, except)",
    "causal_words": "Words of cause (because, therefore)",
    "cognitive_words": "Words of thinking (think, know)",
    "memory_lapses": "Lapses of memory (not recall, forgot)",
    "motion_words": "Words of motion (go, drove)",
    "sensory_words": "Words of the senses (saw, loud)",
    "time_words": "Words of time (then, yesterday)",
    "space_words": "Words of place (behind, upstairs)",
    "positive_emotion": "Words of positive emotion (glad, love)",
    "negative_emotion": "Words of negative emotion (afraid, angry)",
    "quantifier_words": "Words of quantity (all, few)",
    "number_words": "Numbers (nine, 25)",
    "article_words": "Articles (a, the)",
}

STYLE = {name: (words, "per 100 words") for name, words in _KINDS_OF_WORDS.items()} | {
    "lexical_diversity": ("Variety of words: the share that differ among neighbours", ""),
    "word_repetition": ("Repetition: the chance that two words are the same", "%"),
    "word_length": ("Mean length of a word", "letters"),
    "long_words": ("Long words", "%"),
    "speech_rate": ("Rate of speech, with its pauses", "words a minute"),
    "articulation_rate": ("Rate of speech, without its pauses", "words a minute"),
    "pause_rate": ("How often the speaker pauses", "a minute"),
    "pause_length": ("Mean length of a pause", "s"),
    "pause_share": ("Time spent in pauses", "%"),
}
