"""Choosing the reader, and any converters, that turn a source into the signal that an extractor reads."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from cuefuse._files.digests import file_stamps
from cuefuse._registry.abilities import Abilities, has_session
from cuefuse._registry.registry import Component, Registry
from cuefuse._registry.spec import Spec, former_defaults, named_files, parameters, plain_defaults
from cuefuse._study.forms import SignalForm
from cuefuse._study.provenance import Provenance, check_weights, source_kind, weight_digests
from cuefuse.errors import InputError, PluginError, choices, listing
from cuefuse.signals import Table, Turns, Video, Waveform
from cuefuse.weights import ModelFolder, model_options

# A file of segments with one of these endings is read as a sheet, unless a reader of turns itself claims it.
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")

Route = tuple[Spec, ...]
_Steps = tuple[tuple[Component, Any], ...]


class Router:
    """Finds routes for one lane. Each of its `options` goes to the steps that take it; `name` picks a step.

    That of a trained lane has a `provenance`, and takes the steps and defaults with which the lane was trained.
    A reader of tables that has the option `categories` is told those of the trained `form`.
    """

    def __init__(
        self,
        registry: Registry,
        options: Mapping[str, Any],
        base: Path,
        provenance: Provenance | None = None,
        form: SignalForm | None = None,
    ) -> None:
        self._registry, self._base, self.provenance, self._form = registry, base, provenance, form
        self._named = str(options["name"]) if options.get("name") else None
        self._options = {key: value for key, value in options.items() if key != "name"}
        self._failures = registry.failures()
        self._routes: dict[tuple[Any, type], Route] = {}
        self._checked_stamps: dict[str, Any] = {}

    def trained(self, provenance: Provenance | None, form: SignalForm | None) -> "Router":
        """The router with the same options, for a lane that was trained so."""
        return Router(self._registry, self._options | {"name": self._named}, self._base, provenance, form)

    def record(self, taken: Iterable[tuple[Any, Route]], wanted: type) -> Provenance:
        """The provenance of a lane that was trained on these sources, each with its route."""
        routes = {source_kind(self._kind(source)): route for source, route in taken}
        steps = [step for route in routes.values() for step in route]
        for (kind, signal), route in list(self._routes.items()):
            if signal is Turns and source_kind(kind) in routes:
                steps += route
        steps = all_steps(steps)
        defaults = {}
        for component, step in self._candidates([wanted, Turns]):
            # A file lies elsewhere on another machine. It counts among the weights.
            options = plain_defaults(step).items()
            defaults[component.name] = {name: value for name, value in options if not named_files(value)}
        for spec in steps:
            for name in model_options(spec.cls):
                if isinstance(spec.options.get(name), str):  # A hub name, now with its commit.
                    defaults.setdefault(spec.name, {})[name] = spec.options[name]
        return Provenance(
            routes={kind: [step.name for step in route] for kind, route in routes.items()},
            converters={step.name: step.component.plugin for step in steps if step.abilities.reads},
            defaults=defaults,
            weights={step.name: weight_digests(step) for step in steps},
        )

    def check_folders(self) -> None:
        """Raise `ModelError` if a folder of weights has changed since a route through its step was found."""
        trained = self.provenance.weights if self.provenance else {}
        for step in all_steps(step for route in list(self._routes.values()) for step in route):
            folders = [Path(each.path) for each in step.weights if isinstance(each, ModelFolder)]
            if folders and step.name in trained:
                stamps = file_stamps(folders)
                if stamps != self._checked_stamps.get(step.name):
                    check_weights(step, trained[step.name])
                    self._checked_stamps[step.name] = stamps

    def objection(self, route: Route) -> str | None:
        """Why a trained lane takes no evidence by this route, if it takes none.

        What a converter estimates, such as poses from video, has faults that the lane knows only if it was trained so.
        """
        if not (self.provenance and self.provenance.routes):
            return None
        for step in all_steps(route):
            if step.abilities.reads and step.name not in (*self.provenance.converters, self._named):
                kinds = listing(self.provenance.routes)
                return (
                    f"it needs the converter '{step.name}', which the lane was not trained with (it had {kinds}). "
                    f"Give the same kind of recording, or train on some that '{step.name}' converts"
                )
        return None

    def pinned(self, wanted: Iterable[type]) -> dict[str, str | Path]:
        """Those of the options that choose a pretrained model, each as `name@commit` or a folder's absolute path."""
        found: dict[str, str | Path] = {}
        if not self._options:  # No reader need be imported yet.
            return found
        for _, step in self._candidates(wanted):
            for name, (option, default) in model_options(step).items():
                if isinstance(self._options.get(name), str | Path):
                    found[name] = option.pin(self._options[name], self._base, default)
        return found

    def option(self, name: str) -> Any:
        """The value that the lane's config gives an option, or None."""
        return self._options.get(name)

    def offers(self, name: str, wanted: type) -> bool:
        """Whether any step that could help to make this class of signal has the option."""
        return any(name in parameters(step) for _, step in self._candidates([wanted]))

    def configures(self, step: Spec) -> bool:
        """Whether the lane's config gives this step any option."""
        return any(name in parameters(step.cls) for name in self._options)

    @cached_property
    def _steps(self) -> _Steps:
        steps = []
        for component in self._registry.all("reader"):
            try:
                step = component.load()
                abilities = Abilities.of(step)
                if not isinstance(abilities.gives, type):
                    raise PluginError(f"The {component} must name the class of its signal in `gives`.")
                if abilities.also_reads and not (abilities.converts_whole or has_session(step)):
                    raise PluginError(f"The {component} reads several signals, so it needs `convert` or `session`.")
                steps.append((component, step))
            except PluginError as error:
                self._failures += f"\n{error}"
        return tuple(steps)

    @cached_property
    def _endings(self) -> set[str]:
        return {suffix for _, step in self._steps for suffix in _suffixes(step)}

    def _chains(self, wanted: type, after: _Steps = ()) -> Iterator[_Steps]:
        """Every sequence of steps that ends in `wanted`, whether it begins with a reader or a converter."""
        for component, step in self._steps:
            if issubclass(step.gives, wanted) and (component, step) not in after:
                chain = ((component, step), *after)
                yield chain
                if Abilities.of(step).reads:
                    yield from self._chains(Abilities.of(step).reads, chain)

    def _candidates(self, wanted: Iterable[type]) -> list[tuple[Component, Any]]:
        """Every step that could help to make one of these classes of signal."""
        found: list[tuple[Component, Any]] = []
        needed = list(wanted)
        while needed:
            signal = needed.pop()
            for component, step in self._steps:
                if issubclass(step.gives, signal) and (component, step) not in found:
                    found.append((component, step))
                    abilities = Abilities.of(step)
                    needed += [abilities.reads, *abilities.also_reads] if abilities.reads else []
        return found

    def check_options(self, wanted: Collection[type]) -> None:
        """Raise `InputError` for an option that no step on the way to these classes of signal takes."""
        if self._named is not None:
            self._registry.get("reader", self._named).load()
        # Without options, no reader need be imported yet.
        candidates = self._candidates(wanted) if self._options else []
        known = {name for _, step in candidates for name in parameters(step)}
        for option in self._options:
            if option not in known:
                raise InputError(f"No reader for this lane has the option '{option}'. {choices(option, known)}")

    def route(self, source: Any, wanted: type) -> Route:
        """The steps from a path, or from a signal held in memory, to a signal of the class `wanted`."""
        kind = self._kind(source)
        if (kind, wanted) not in self._routes:
            self._routes[kind, wanted] = () if isinstance(source, wanted) else self._find(kind, wanted)
        return self._routes[kind, wanted]

    def route_to_turns(self, source: Any) -> Route:
        """The steps by which `segments = "auto"` finds who speaks when in a source."""
        try:
            return self.route(source, Turns)
        except InputError as error:
            self.require_converters()
            if any(Abilities.of(step).reads and issubclass(step.gives, Turns) for _, step in self._steps):
                raise InputError(f'segments = "auto" cannot find who speaks when. {error}') from None
            raise InputError(
                'segments = "auto" needs a converter from sound to cuefuse.Turns, and none is installed. Install a '
                f"plugin that has one, or name a column of files with start, stop and speaker.{self._failures}"
            ) from None

    def route_to_listed_turns(self, path: Path) -> Route | None:
        """The steps that read a file of segments, where a plugin has a reader for it. They take no options."""
        router, suffix = self._without_options, self._suffix(path)
        readers = [chain[0][1] for chain in router._chains(Turns) if suffix not in SHEET_SUFFIXES or len(chain) == 1]
        claimed = any(suffix.endswith(ending) for reader in readers for ending in _suffixes(reader))
        return router.route(path, Turns) if claimed else None

    @cached_property
    def _without_options(self) -> "Router":
        return Router(self._registry, {}, self._base)

    def _kind(self, source: Any) -> str | type:
        return self._suffix(source) if isinstance(source, Path) else type(source)

    def _suffix(self, path: Path) -> str:
        """The longest ending that a reader claims, such as `.csv.gz`, or else the file's last; `/` for a folder."""
        return claimed_ending(path, self._endings) or ("/" if path.is_dir() else path.suffix.lower())

    def _find(self, kind: str | type, wanted: type, serving: tuple[str, ...] = ()) -> Route:
        """`serving` names the converters that wait for this signal, and so cannot help to make it."""
        if isinstance(kind, type) and issubclass(kind, wanted):
            return ()
        names = self.provenance.routes.get(source_kind(kind)) if self.provenance else None
        if names and not serving:
            self._require(names)
            if issubclass(self._registry.get("reader", names[-1]).load().gives, wanted):
                return self._route(names, kind, serving)
        chains = [chain for chain in self._chains(wanted) if not any(each.name in serving for each, _ in chain)]
        named = [chain for chain in chains if any(component.name == self._named for component, _ in chain)]
        ranked = [(rank, chain) for chain in named or chains if (rank := self._rank(chain, kind))]
        if kind == ".json" and not named:  # It is no recording for a converter to start from.
            ranked = [(rank, chain) for rank, chain in ranked if not _converts_any_media(chain)]
        if not any(self._strangers(chain) == 0 for _, chain in ranked):
            self.require_converters()
        if not ranked:
            given = f"a file ending in '{kind}'" if isinstance(kind, str) else f"a {kind.__name__}"
            raise InputError(
                f"No reader turns {given} into a {wanted.__name__}. "
                f"Give {_accepted(chains)}, or a {wanted.__name__} itself. "
                f"A reader in a file of your own needs --plugin.{self._failures}"
            )
        ranked = [(rank, chain) for rank, chain in ranked if self._can_feed(chain, kind, serving)] or ranked[:1]
        lowest = min(rank for rank, _ in ranked)
        best, *ties = (chain for rank, chain in ranked if rank == lowest)
        if ties:
            rivals = sorted({str(step[0]) for chain in (best, *ties) for step in chain})
            raise PluginError(f'Several readers fit: {listing(rivals)}. Pick one with reader = {{name = "..."}}.')
        return self._route([component.name for component, _ in best], kind, serving)

    def _route(self, names: Iterable[str], kind: str | type, serving: tuple[str, ...]) -> Route:
        """The steps of these names, each with the routes to any further signals that it takes."""
        route = []
        for name in names:
            step = self._step(name)
            try:
                sides = tuple(self._find(kind, signal, (*serving, name)) for signal in step.abilities.also_reads)
            except InputError as error:
                raise InputError(f"The converter '{name}' takes several signals, and lacks one. {error}") from None
            route.append(replace(step, sides=sides) if sides else step)
        return tuple(route)

    def _can_feed(self, chain: _Steps, kind: str | type, serving: tuple[str, ...]) -> bool:
        """Whether every further signal that a chain's converters take can be made from this kind of source."""
        steps = [self._step(component.name) for component, step in chain if Abilities.of(step).also_reads]
        try:
            for step in steps:
                for signal in step.abilities.also_reads:
                    self._find(kind, signal, (*serving, step.name))
        except InputError:
            return False
        return True

    def require_converters(self) -> None:
        """Raise `InputError` if a converter with which the lane was trained is missing."""
        self._require(self.provenance.converters if self.provenance else ())

    def _require(self, names: Iterable[str]) -> None:
        """Raise unless these steps, with which the lane was trained, are at hand."""
        present = {component.name for component, _ in self._steps}
        for name in names:
            if name not in present:
                plugin = self.provenance and self.provenance.converters.get(name)
                step = f"converter '{name}' of the plugin {plugin}" if plugin else f"reader '{name}'"
                raise InputError(
                    f"The model was trained with the {step}, which is missing. Install it or, if a plugin file has "
                    f"it, give that with --plugin FILE.{self._failures}"
                )

    def _step(self, name: str) -> Spec:
        """The step with the lane's options. For a trained lane, the others are as they were in training."""
        component = self._registry.get("reader", name)
        step = component.load()
        options = {key: value for key, value in self._options.items() if key in parameters(step)}
        if self.provenance is None:
            return Spec.create(component, options, self._base)
        defaults = former_defaults(step) | self.provenance.defaults.get(name, {})
        spec = Spec.create(component, defaults | options, self._base)
        if name in self.provenance.weights:
            check_weights(spec, self.provenance.weights[name])
        if not (self._form and issubclass(step.gives, Table) and "categories" in parameters(step)):
            return spec
        categories = [*(spec.options.get("categories") or ()), *self._form.categories]
        as_text = replace(spec, options=spec.options | {"categories": ["*"]})
        return replace(spec, options=spec.options | {"categories": categories}, fallback=as_text)

    def _strangers(self, chain: _Steps) -> int:
        """How many of a chain's converters the lane was not trained with."""
        known = self.provenance.converters if self.provenance else {}
        return sum(component.name not in known for component, step in chain if Abilities.of(step).reads)

    def _rank(self, chain: _Steps, kind: str | type) -> tuple[int, ...] | None:
        """Lower is better, and None cannot serve.

        The longest suffix claimed wins, then the converters that the lane was trained with, then the fewest steps,
        then readers and converters that the caller passed in.
        """
        component, first = chain[0]
        installed = sum(each.installed for each, _ in chain)
        cost = self._strangers(chain), len(chain), installed
        if isinstance(kind, type):
            return (0, *cost) if issubclass(kind, Abilities.of(first).reads or ()) else None
        claimed = max(map(len, filter(kind.endswith, _suffixes(first))), default=0)
        serves = claimed or not _suffixes(first) or component.name == self._named
        return (-claimed, *cost) if serves and not Abilities.of(first).reads else None


def _converts_any_media(chain: _Steps) -> bool:
    """Whether a chain converts sound or video, which it reads from files of any ending."""
    reader = chain[0][1]
    is_media = issubclass(reader.gives, Video | Waveform)
    return len(chain) > 1 and is_media and not (_suffixes(reader) or Abilities.of(reader).reads)


def _accepted(chains: Collection[_Steps]) -> str:
    """What these chains read, for a message."""
    suffixes = {suffix for chain in chains for suffix in _suffixes(chain[0][1])}
    endings = sorted(suffixes - {"/"})
    sources = [f"files ending in {listing(endings, 30)}"] if endings else []
    if "/" in suffixes:
        sources.append("a folder")
    media = sorted(
        {"video" if issubclass(own[0][1].gives, Video) else "sound" for own in chains if _converts_any_media(own)}
    )
    return ", or ".join(sources + media) or "a path"


def input_routes(route: Route) -> list[Route]:
    """The routes to the signals that a route's last step takes, in the order of its `reads`."""
    return [route[:-1], *route[-1].sides]


def subroutes(route: Route) -> list[Route]:
    """A route, and that to every signal on its way. The empty one leads to the source itself."""
    return [route, *(each for source in input_routes(route) for each in subroutes(source))] if route else [route]


def all_steps(route: Iterable[Spec]) -> list[Spec]:
    """A route's steps, and those that make the further signals of its converters."""
    steps = []
    for step in route:
        for side in step.sides:
            steps += all_steps(side)
        steps.append(step)
    return steps


def claimed_ending(path: Path, endings: Iterable[str]) -> str:
    """The longest of these endings that a path's name has, in any case; or nothing."""
    return max(filter(path.name.lower().endswith, endings), key=len, default="")


def _suffixes(reader: Any) -> tuple[str, ...]:
    """The endings of the files that a reader's class claims, in lower case."""
    return Abilities.of(reader).suffixes


@lru_cache(maxsize=256)
def route_identity(route: Route) -> str:
    """The same for routes that do the same work, whichever lanes they serve."""
    return repr([(sorted(step.choice().items()), *map(route_identity, step.sides)) for step in route])
