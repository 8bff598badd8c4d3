"""The two-letter codes of languages that transcripts name in other ways."""

# The code in ISO 639-1, that in ISO 639-3 as CHAT has it, and the English name as OpenAI's service has it.
_LANGUAGES = """ar ara arabic, ca cat catalan, cs ces czech, da dan danish, de deu german, el ell greek, en eng english,
es spa spanish, fa fas persian, fi fin finnish, fr fra french, he heb hebrew, hi hin hindi, hr hrv croatian,
hu hun hungarian, id ind indonesian, it ita italian, ja jpn japanese, ko kor korean, nl nld dutch, no nor norwegian,
pl pol polish, pt por portuguese, ro ron romanian, ru rus russian, sv swe swedish, th tha thai, tr tur turkish,
uk ukr ukrainian, vi vie vietnamese, zh zho chinese"""
_CODES = {name: names[0] for names in map(str.split, _LANGUAGES.split(",")) for name in names}


def language_code(name: object) -> str | None:
    """The ISO 639-1 code for a `name` such as "en-GB", "eng" or "English", or None if it is not known."""
    short = name.lower().replace("_", "-").partition("-")[0] if isinstance(name, str) else ""
    return short if len(short) == 2 and short.isalpha() else _CODES.get(short)
