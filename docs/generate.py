"""A Sphinx extension that fills in the reference from the code, and the navigation from the lists of index.md."""

import inspect
import json
import pkgutil
import re
import textwrap
from functools import cached_property

import typer
from pygments.lexers import TextLexer

import cuefuse
from cuefuse import signals
from cuefuse._cli.app import app
from cuefuse._cli.catalogue import Entry
from cuefuse._registry.registry import Registry
from cuefuse._study.schema import json_schema

# In a Google-style docstring: the section on arguments, and the heading of any other.
ARGS = re.compile(r"^Args:\n((?:(?: +.*)?(?:\n|\Z))+)", re.M)
SECTION = re.compile(r"^(\w[\w ]*):\n((?: {4}.*(?:\n|\Z))+)", re.M)
TYPES = {"string": "text", "boolean": "true or false", "object": "table", "array": "list"}
# What the built-in plugins offer to Python programs, and a class that `cuefuse.training` takes from a private module.
FURTHER_NAMES = {
    "cuefuse.training": "Scratch",
    "cuefuse_blob.patterns.classifier": "PatternHmm",
    "cuefuse_blob.photographs": "find_skin",
    "cuefuse_blob.tracks": "Tracks",
    "cuefuse_gait": "gesture_spans",
    "cuefuse_mocap": "analyse",
    "cuefuse_speech": "emd lmd vmd",
}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def definition(term, description):
    """An entry of a definition list, which unlike a table stays readable on a narrow screen."""
    return f"{term}\n: {textwrap.indent(description, '  ').lstrip()}"


def navigation(index):
    """A hidden table of contents for each heading of the front page that lists pages."""
    for caption, body in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", index, re.M):
        items = "\n".join(re.findall(r"^- .*(?:\n  .*)*", body, re.M))
        if pages := re.findall(r"\]\(([\w/-]+)\.md\)", items):
            yield "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"])


def api():
    """The package's own names, then each public module, then the built-in plugins' functions."""
    modules = [
        f"{package.__name__}.{module.name}"
        for package in (cuefuse, signals)
        for module in pkgutil.iter_modules(package.__path__)
        if not module.name.startswith("_")
    ]
    for name in dict.fromkeys(["cuefuse", *sorted(modules), *FURTHER_NAMES]):
        yield f"## {name}"
        if name == "cuefuse":
            yield _directive("automodule", name)
        elif name in modules:
            # What the package itself exports is described there, once.
            yield _directive("automodule", name, f":exclude-members: {', '.join(cuefuse.__all__)}")
        for member in FURTHER_NAMES.get(name, "").split():
            is_class = inspect.isclass(pkgutil.resolve_name(f"{name}:{member}"))
            yield _directive("autoclass" if is_class else "autofunction", f"{name}.{member}")


def _directive(kind, target, option=""):
    return f"```{{eval-rst}}\n.. {kind}:: {target}\n   {option}\n```"


def config():
    """Every key of the config, table by table."""
    schema = json_schema()
    tables = {"Top of the file": schema}
    for key, field in schema["properties"].items():
        if reference := re.search(r"#/\$defs/(\w+)", json.dumps(field)):
            tables[f"`[{key}]`" if "$ref" in field else f"`[{key}.NAME]`"] = schema["$defs"][reference[1]]
    for heading, table in tables.items():
        yield f"## {heading}\n\n{table['description']}"
        for key, field in table["properties"].items():
            if "$ref" in field:
                continue
            facts = _json_type(field)
            if key in table.get("required", ()):
                facts += "; required"
            elif field.get("default") not in (None, [], {}):
                facts += f"; default `{_toml(field['default'])}`"
            yield definition(f"**{key}** ({facts})", field["description"])


def _toml(value):
    return json.dumps(value["name"] if isinstance(value, dict) and list(value) == ["name"] else value)


def _json_types(field):
    if "anyOf" in field:
        return [name for choice in field["anyOf"] for name in _json_types(choice)]
    if "const" in field or "enum" in field:
        return [f"`{json.dumps(value)}`" for value in field.get("enum") or [field["const"]]]
    kind = field.get("type", "object")
    kind = "path" if field.get("format") == "path" else kind[0] if isinstance(kind, list) else kind
    bounds = " and ".join(f"{sign} {field[key]}" for key, sign in BOUNDS.items() if key in field)
    return [] if kind == "null" else [f"{TYPES.get(kind, kind)} {bounds}".strip()]


def _json_type(field):
    return " or ".join(dict.fromkeys(_json_types(field)))


def components():
    """Every built-in component, kind by kind."""
    registry = Registry()
    converters = [reader for reader in registry.all("reader") if getattr(reader.load(), "reads", None)]
    kinds = {
        "Modalities": registry.all("modality"),
        "Readers": [reader for reader in registry.all("reader") if reader not in converters],
        "Converters": converters,
        "Extractors": registry.all("extractor"),
        "Classifiers": registry.all("classifier"),
        "Fusion rules": registry.all("fuser"),
    }
    for heading, found in kinds.items():
        yield f"## {heading}"
        for component in found:
            if component.bundled:
                yield from _component(component)


def _component(component):
    entry = Entry.of(component)
    prose = SECTION.sub(lambda found: f"{found[1]}:\n\n{textwrap.dedent(found[2])}", ARGS.sub("", entry.doc))
    yield f"### {component.name}\n\n{prose}"
    facts = (fact.split(" ", 1) for fact in entry.facts)
    yield " · ".join(f"*{word}* `{rest}`" for word, rest in facts)
    described = option_descriptions(component.load())
    for option in entry.options:
        name, _, signature = option.partition(": ")
        yield definition(f"**{name}** `{signature}`", described.get(name, ""))


def option_descriptions(target):
    """What `Args:` says of each option, in the docstring of a class or else of its bases."""
    described = {}
    for base in reversed(getattr(target, "__mro__", ())):
        for section in ARGS.findall(inspect.cleandoc(base.__doc__ or "")):
            for names, text in re.findall(r"^(\w[\w, ]*):(.*(?:\n +.*)*)", textwrap.dedent(section), re.M):
                described |= dict.fromkeys(names.split(", "), inspect.cleandoc(text))
    return described


def commands(command=None, parent=None):
    """Every command, with its arguments and options as `--help` describes them."""
    command = command or typer.main.get_command(app)
    context = typer.Context(command, parent, info_name=command.name or "cuefuse")
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path}\n\n```text\n{usage}\n```"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        # Click leaves a paragraph that begins with \b as it is written.
        yield f"```text{paragraph[1:]}\n```" if paragraph.startswith("\b") else paragraph
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            yield definition(f"**`{record[0]}`**", record[1])
    for child in getattr(command, "commands", {}).values():
        if not child.hidden:
            yield from commands(child, context)


def fill(sphinx, page, source):
    """Append the generated part to a page's own text."""
    if page == "index":
        source[0] += "\n\n".join(["", *navigation(source[0])])
    for write in (api, config, components, commands):
        if page == f"reference/{write.__name__}":
            source[0] += "\n\n".join(["", *write()])


def skip_foreign(sphinx, what, name, member, skip, options):
    """Leave out the methods that a class inherits from another library."""
    if isinstance(member, cached_property):
        member = member.func
    is_foreign = inspect.isroutine(member) and not (getattr(member, "__module__", None) or "").startswith("cuefuse")
    return True if is_foreign else None


def setup(sphinx):
    sphinx.add_lexer("csv", TextLexer)
    sphinx.connect("autodoc-skip-member", skip_foreign)
    sphinx.connect("source-read", fill)
