"""The set-up that all pages' templates share."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cuefuse._report import formats
from cuefuse.errors import listing


def environment() -> Environment:
    """A new environment, in which all text is escaped and an unknown name is an error."""
    templates = Environment(loader=PackageLoader("cuefuse._report"), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {
        "amount": formats.count,
        "counted": formats.counted,
        "listing": listing,
    }
    return templates
