"""`Engine`, through which a program extracts, evaluates, trains and predicts."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cuefuse import _notebook as notebook
from cuefuse import devices
from cuefuse._execution import DEFAULT_TIMEOUT, Executor, Progress
from cuefuse._execution.randomness import forestall_draws
from cuefuse._execution.runtime import RunExecutor, Runtime
from cuefuse._extraction.baselines import rebased
from cuefuse._extraction.bookkeeping import without_bookkeeping
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.plan import measure, measure_here
from cuefuse._extraction.result import Extraction
from cuefuse._files.array_store import ArrayStore
from cuefuse._model import model_file
from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction, Predictions
from cuefuse._registry.registry import Registry
from cuefuse._storage.outputs import refuse_overwriting
from cuefuse._study.baseline import with_baseline
from cuefuse._study.config import Config
from cuefuse._study.lanes import Lane
from cuefuse._study.recording import Recording, on_disk
from cuefuse._study.rows import Listing
from cuefuse._study.study import Study
from cuefuse.errors import InputError, ModelError, choices, listing

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

    from cuefuse._check.result import Check
    from cuefuse._model.dataset import Dataset
    from cuefuse._model.recording_list import RecordingList
    from cuefuse._report.evaluation import Evaluation
    from cuefuse._report.explanation import Explanation
    from cuefuse._report.transcripts import Transcription
    from cuefuse._streaming import Stream

File = str | os.PathLike[str]


class Engine:
    """A study, and once fitted or loaded, its model. Make one with `from_config` or `load`.

    Several threads may use one engine. It prints nothing and changes no global setting. But SciPy, PyTorch and
    scikit-learn add warning filters and `KMP_*` variables when first imported, and two threads inside your own
    scikit-learn estimator may leave a warning filter behind.

    Args:
        jobs: Worker processes. The default is one per core; 0 does everything in this process.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`, whose cluster takes their place.
        device: Where networks run: "cpu", "cuda", or "auto" for CUDA wherever there is a GPU.
        timeout: Seconds that a worker may spend on one file or one fit.
        cache: Whether features are kept between runs, or the folder to keep them in.
        progress: Called with a stage's name, the tasks done and the tasks in all. It is called in the calling thread,
            with 0 done as a stage begins. An exception in it cancels the run: the features measured so far stay
            cached, and any earlier model is kept.
    """

    def __init__(
        self,
        study: Study,
        model: Model | None = None,
        *,
        jobs: int | None = None,
        scheduler: "str | Client | None" = None,
        device: str = "auto",
        timeout: float = DEFAULT_TIMEOUT,
        cache: bool | File = True,
        progress: Progress | None = None,
    ) -> None:
        if (jobs is not None and jobs < 0) or not timeout > 0:
            raise InputError("jobs must be 0 or more, and timeout more than 0.")
        if scheduler is not None and not (scheduler if isinstance(scheduler, str) else hasattr(scheduler, "submit")):
            raise InputError("scheduler must be an address, such as tcp://127.0.0.1:8786, or a distributed.Client.")
        with devices.on_device(device):
            if device == "cuda" and scheduler is None:
                devices.device()  # Without a GPU, this raises before any slow work.
        self._study, self._model = study, model
        self._runtime = Runtime(_device_here(device, scheduler))
        self._progress, self._jobs = progress, jobs
        self._executor = partial(RunExecutor, jobs, timeout, progress, scheduler, device)
        self._cache: Cache | None = None
        if cache:
            self._cache = Cache.default() if cache is True else Cache(Path(cache).absolute())
        self._local = scheduler is None
        self._fits: tuple[str | None, dict[Any, Any]] = None, {}

    @classmethod
    def from_config(
        cls,
        config: File | Mapping[str, Any],
        plugins: Iterable[object] = (),
        *,
        manifest: "Listing | None" = None,
        **options: Any,
    ) -> Self:
        """Make an engine for a study.

        A manifest in memory is read anew at each call, and never changed. Its paths are relative to the working
        folder. A DataFrame's named index levels count as columns, and without `id` a unique index gives the ids.
        In a dict of columns, a matrix gives each row a vector, a DataFrame gives each row its own (by id, or else by
        position), and a single path or signal serves every row. Built-in signals in memory are cached by their
        content, and a plugin's own are not cached. `evaluation.test_manifest` is always a file.

        Args:
            config: A TOML file, or a dict whose paths are relative to the working folder.
            plugins: Further plugins: modules, objects with hooks, or paths of Python files.
            manifest: A path, a DataFrame, a list of dicts or a dict of columns, in place of the study's own.
            options: The settings of the run, such as `jobs` and `device`, as `Engine` lists them.
        """
        forestall_draws()
        if isinstance(config, Mapping):
            manifest = config.get("manifest") if manifest is None else manifest
            settings, base = Config.parse({**config, "manifest": None}, "config"), Path.cwd()
        else:
            settings, base = Config.read(Path(config)), Path(config).absolute().parent
        return cls(Study.resolve(settings, base, Registry(plugins)).using(manifest), **options)

    @classmethod
    def load(cls, path: File, plugins: Iterable[object] = (), **options: Any) -> Self:
        """Make an engine from a model file. It runs no code from the file.

        Args:
            path: A file that `save` wrote.
            plugins: Those that the model was trained with, unless they are installed.
            options: The settings of the run, such as `jobs` and `device`, as `Engine` lists them.

        Raises:
            ModelError: The file is damaged, or is of a newer format.
        """
        forestall_draws()
        with devices.on_device(_device_here(options.get("device", "auto"), options.get("scheduler"))):
            model = model_file.load(Path(path), Registry(plugins))
        return cls(model.study.untrained(), model, **options)

    def check(self, manifest: "Listing | None" = None, *, thorough: bool = False) -> "Check":
        """Find the problems that show without decoding, and estimate the work ahead.

        It writes nothing and uses no network.

        Args:
            manifest: One to check in place of the study's own.
            thorough: Whether to read all the tables and motion files through, and not just a sample.
        """
        from cuefuse._check.run import check

        with self._runtime.active():
            return check(
                self._study.using(manifest),
                thorough=thorough,
                progress=self._progress,
                jobs=self._jobs,
                cache=self._cache,
            )

    def extract(self, manifest: "Listing | None" = None, *, frames: bool = False) -> Extraction:
        """Measure every lane's features for every recording. It needs no labels.

        Args:
            manifest: A path, a DataFrame or a list of dicts, in place of the study's own.
            frames: Whether to keep each recording's series, as well as its summary.
        """
        listed = self._study.using(manifest).manifest()
        lanes, recordings = self._study.lanes, listed.recordings
        with self._run() as (executor, store):
            measured = measure(lanes, recordings + listed.baseline_rows, executor, self._cache, store, frames)
            subjects = listed.column("subject") if listed.has("subject") else None
            measured, notes = without_bookkeeping(lanes, measured, subjects, store)
            measured = rebased(lanes, measured, store)
        data = {lane.name: LaneData.assemble(lane, measured[lane.name], items=frames) for lane in lanes}
        return Extraction(lanes, recordings, data, frames, listed.sources(), notes)

    def transcribe(self, folder: File, manifest: "Listing | None" = None, **options: Any) -> "Transcription":
        """Write each recording's words and speakers as `<id>.vtt`, to correct by hand. It needs no labels.

        The words and turns are those that the lanes would make of the sound, and they share the cache.

        Args:
            folder: Where the files go. One that has been edited is never replaced.
            manifest: A path, a DataFrame or a list of dicts, in place of the study's own.
            options: Reader options for the words, such as `model` and `language`, in place of the lanes' own.
        """
        from cuefuse._report.transcripts import write_transcripts

        with self._run() as (executor, _):
            return write_transcripts(self._study.using(manifest), Path(folder), options, executor, self._cache)

    def evaluate(self, manifest: "Listing | None" = None) -> "Evaluation":
        """Cross-validate the study on people whom it has not seen, and audit the result. No model is kept.

        Args:
            manifest: One to use in place of the study's own.
        """
        from cuefuse._evaluation.run import evaluate
        from cuefuse._model.recording_list import RecordingList
        from cuefuse._report.evaluation import Evaluation

        recording_list = RecordingList.read(self._study.using(manifest))
        if obstacle := recording_list.obstacle(self._study.config.evaluation.group):
            raise InputError(obstacle)
        with self._run() as (executor, store):
            results = evaluate(self._study, self._dataset(self._study, recording_list, executor, store), executor)
        return Evaluation(**vars(results))

    def fit(self, manifest: "Listing | None" = None) -> Self:
        """Train on all the recordings, and cross-validate to get the model's `figures`.

        It reuses the fits of an earlier `evaluate` on the same data. Any earlier model goes on serving until the new
        one is complete.

        Args:
            manifest: One to use in place of the study's own.

        Returns:
            This engine.
        """
        from cuefuse._evaluation.run import own_figures
        from cuefuse._model.fitting import train
        from cuefuse._model.recording_list import RecordingList

        study = self._study.without_references()
        recording_list = RecordingList.read(study.using(manifest))
        with self._run() as (executor, store):
            dataset = self._dataset(study, recording_list, executor, store)
            self._model = train(study, dataset, executor, own_figures(study, dataset, executor))
        return self

    @contextmanager
    def _run(self) -> Iterator[tuple[Executor, ArrayStore | None]]:
        """A cluster's workers share no folder but the cache, so without one its series stay in memory."""
        parent = self._cache.folder if self._cache else None
        if self._local:
            with suppress(OSError):  # Nowhere is writable.
                parent = Path(tempfile.gettempdir())
        storing = ArrayStore.within(parent) if parent else nullcontext()
        with storing as store, self._runtime.active(), self._executor() as executor:
            yield executor, store

    def _dataset(
        self, study: Study, recording_list: "RecordingList", executor: Executor, store: ArrayStore | None
    ) -> "Dataset":
        from cuefuse._model.dataset import Dataset

        dataset = Dataset.measure(study, recording_list, executor, self._cache, store)
        # `evaluate` and `fit` make mostly the same fits, so the second reuses the first's if the data is the same.
        fingerprint, fits = self._fits  # Read once, as another thread may replace them.
        if dataset.fingerprint and dataset.fingerprint == fingerprint:
            return replace(dataset, fits=fits)
        self._fits = dataset.fingerprint, dataset.fits
        return dataset

    def predict(self, inputs: Mapping[str, Any]) -> Prediction:
        """Predict one recording, in this process.

        A lane whose input is left out is absent. An open file is read whole, and left open at its old position. Its
        kind is told by its `name`, or else by its first bytes, or else by the training data. A table's columns are
        matched by name, in any order or case, and a category that training did not see counts as empty.

        Args:
            inputs: For each input's name, a path, bytes, an open file, a signal or a bare value. It may also hold a
                manifest row's `id`, `start`, `stop`, `<input>.offset` and segments, and as `baseline` the inputs of
                other recordings of the person.
        """
        model = self._usable
        with self._runtime.active():
            return model.predict(measure_here(model.study.lanes, with_baseline(inputs, model.study.columns)))[0]

    def explain(self, inputs: Mapping[str, Any]) -> "Explanation":
        """Find the features, moments and words that led to the answer for one recording.

        Args:
            inputs: As for `predict`.
        """
        from cuefuse._explanation import explain
        from cuefuse._report.explanation import Explanation

        model = self._usable
        with self._runtime.active():
            return Explanation.of(explain(model, inputs))

    def predict_manifest(self, manifest: Listing) -> Predictions:
        """Predict every row of `manifest`, in parallel and through the cache. It needs no labels."""
        model = self._usable
        listed = model.study.using(manifest).manifest(partial=True)
        with self._run() as (executor, store):
            measured = measure(
                model.study.lanes, listed.recordings + listed.baseline_rows, executor, self._cache, store
            )
        with store or nullcontext(), self._runtime.active():
            return Predictions(model.predict(measured, store))

    def stream(self, window: float | None = None, hop: float | None = None, **options: Any) -> "Stream":
        """Make a stream, which takes signals as they arrive and predicts window by window.

        Args:
            window: The seconds that each prediction looks back. By default, as in training.
            hop: The seconds between predictions. By default, the window.
            options: As `Stream` lists them.
        """
        from cuefuse._streaming import Stream

        return Stream(self._usable, window, hop, runtime=self._runtime, **options)

    def timeline(self, inputs: Listing, window: float | None = None, hop: float | None = None) -> Iterator[Prediction]:
        """Predict a whole recording window by window, as a stream would.

        Only whole windows count, but a recording that is shorter than one window is a single window. The work is
        done in this process, without the cache.

        Args:
            inputs: One recording, given as to `predict`, or a manifest, whose rows come in turn.
            window: Seconds. By default, as in training, which a model file of format 1 does not record.
            hop: The seconds between two windows' starts. By default, the window.
        """
        from cuefuse._streaming import timeline

        with self._runtime.active():
            return self._runtime.iterate(timeline(self._usable, inputs, window, hop, self._progress))

    def preview(self, inputs: Mapping[str, Any] | str, path: File) -> list[str]:
        """Draw what the lanes saw in one recording.

        Args:
            inputs: As for `predict`, or the id of a row of the study's manifest.
            path: The MP4 to write, or a PNG for the middle frame with all the turns and words.

        Returns:
            A caption for each lane that is shown, and then any on the speakers.
        """
        from cuefuse._preview import film, scene

        if isinstance(inputs, str):
            rows = {str(row.id): row for row in self._study.manifest().recordings}
            if inputs not in rows:
                raise InputError(f"The manifest has no row with the id '{inputs}'. {choices(inputs, set(rows))}")
            recording = rows[inputs]
        else:
            recording = Recording.given(inputs, self._study.columns)
        path = Path(path)
        if path.suffix.lower() not in (".mp4", ".png"):
            raise InputError(f"Give the preview a name that ends in .mp4 or .png, not {path.name}.")
        refuse_overwriting([path], (source for source in recording.inputs.values() if isinstance(source, Path)))
        with self._runtime.active(), on_disk([recording]) as (recording,):
            found = scene.Scene.of(self._current, self._model, recording, self._cache)
            if path.suffix.lower() == ".png":
                film.write_still(found, path)
            else:
                film.write(found, path, self._progress)
        return [*(caption.text for caption in found.captions), *(found.talk.sentences() if found.talk else ())]

    def contact_sheet(self, path: File, *, command: Sequence[str] | None = None) -> list[str]:
        """Show what the lanes saw in all of the study's recordings, worst first.

        Args:
            path: The HTML page or PNG to write.
            command: The words of a shell command that previews a recording when given `id=ID`. The page shows it, or
                by default a call of `preview`.

        Returns:
            A summary, in sentences.
        """
        from cuefuse._preview import sheet_page
        from cuefuse._preview.contact_sheet import ContactSheet

        path = Path(path)
        sheet_page.check_name(path)
        listed = ContactSheet.manifest(self._study)
        refuse_overwriting([path], listed.sources())
        with self._run() as (executor, store):
            sheet = ContactSheet.of(self._study, listed, executor, self._cache, store)
        sheet_page.write(sheet, path, command)
        return sheet.sentences()

    def check_savable(self) -> None:
        """Raise `ModelError` now if the model could not be saved after training."""
        from cuefuse._model.savable import check_savable

        with self._runtime.active():
            check_savable(self._study.without_references())

    def check_outputs(self, paths: Iterable[File], manifest: "Listing | None" = None) -> None:
        """Raise `InputError` if writing to `paths` would replace a file that the study, or `manifest`, reads."""
        refuse_overwriting(map(Path, paths), self._study.sources(manifest))

    def save(self, path: File) -> None:
        """Write the model as one file at `path`, which holds no pickle and no recording."""
        model_file.save(Path(path), self._usable)

    @property
    def lanes(self) -> tuple[str, ...]:
        """The names of the lanes, in the config's order."""
        return tuple(self._study.config.modalities)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that the model tells apart."""
        return self._trained.classes

    @property
    def window(self) -> float | None:
        """A stream's default seconds: the trained window or median recording. None where no lane has a clock."""
        return self._trained.window

    def describe(self) -> dict[str, Any]:
        """Say what the model takes and gives, and how well it did, in JSON's types. No path is named.

        The keys include `title`, `classes`, `inputs`, `segments`, `threshold`, `plugins`, `figures` and `trained_on`.
        Each lane has its `inputs`, `features`, `classifier`, `baseline`, `window` (the median seconds in training)
        and `shortest` (the fewest seconds that allow a decision).
        """
        return self._trained.describe()

    @property
    def figures(self) -> dict[str, Any]:
        """The model's own cross-validated figures, in the layout of `metrics.json`."""
        return self._trained.figures

    @property
    def absent(self) -> dict[str, list[dict[str, Any]]]:
        """Per lane, the training recordings without it. A model file does not keep them."""
        return self._trained.absent

    def to_frame(self) -> "pd.DataFrame":
        """A row per lane: what it reads, its features and classifier, and once fitted its cross-validated figures."""
        return _lanes_frame(self._current.lanes, self._model.figures if self._model else {})

    def _repr_html_(self) -> str:
        figures = self._model.figures if self._model else {}
        lanes = _lanes_frame(self._current.lanes, figures)
        return notebook.html(self._status(), lanes, notebook.cautions(figures), notebook.marks(figures))

    def _status(self) -> str:
        title = f"{self._study.config.title}: " if self._study.config.title else ""
        return title + (f"fitted to tell {listing(self._model.classes)}" if self._model else "not fitted")

    def __repr__(self) -> str:
        return f"<Engine, {self._status()}; lanes: {listing(self.lanes)}>"

    @property
    def _current(self) -> Study:
        return self._model.study if self._model else self._study

    @property
    def _trained(self) -> Model:
        if self._model is None:
            raise ModelError("This engine has no model yet. Call fit() first, or use Engine.load.")
        return self._model

    @property
    def _usable(self) -> Model:
        """The model, once its folders of weights are known to be those that it was trained with."""
        model = self._trained
        model.folders.check()
        return model


def _device_here(device: str, scheduler: object) -> str:
    """With a cluster, "cuda" is asked of its workers. What little runs in this process takes what there is."""
    return "auto" if device == "cuda" and scheduler is not None else device


def _lanes_frame(lanes: Sequence[Lane], figures: Mapping[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    rows = {
        lane.name: {
            "input": ", ".join(dict.fromkeys(extractor.input for extractor in lane.extractors)),
            "features": ", ".join(extractor.spec.name for extractor in lane.extractors),
            "classifier": lane.classifier.name,
        }
        for lane in lanes
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("lane")
    if "fused" not in figures:
        return table
    scores = notebook.figures_frame(figures)
    return pd.concat([table.reindex(scores.index), scores], axis=1)
