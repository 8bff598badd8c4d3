"""One recording's answer within the service's limits, in the service's own process or in a worker."""

import pickle
import traceback
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from cuefuse._engine import Engine
from cuefuse._service import MAX_WINDOWS
from cuefuse._service.refusal import Refusal
from cuefuse._service.warming import warm
from cuefuse.errors import InputError, UnreadableFile
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.threads import with_cores
from cuefuse.weights import WeightsError

# What was asked for in JSON's types, or why there is none.
Answer = dict[str, Any] | list[dict[str, Any]] | Refusal
Kind = Literal["predict", "explain", "timeline"]

# In a worker process, the engine that it serves.
_engine: Engine


class Question(NamedTuple):
    """What is asked of one recording: the `Engine`'s method, with its `inputs` and `options`."""

    kind: Kind
    inputs: Mapping[str, Any]
    options: Mapping[str, float]


def answer(engine: Engine, question: Question, limits: Limits) -> Answer:
    """Answer one question, and turn any error into the refusal that the client gets."""
    try:
        with limited(limits):
            if question.kind == "timeline":
                return _timeline(engine, question)
            method = engine.explain if question.kind == "explain" else engine.predict
            return method(question.inputs).to_dict()
    except (InputError, UnreadableFile) as error:
        return Refusal(413 if isinstance(error, TooLarge) else 422, str(error))
    except WeightsError as error:
        return Refusal(503, "The service lacks pretrained weights that this input needs.", str(error))
    except Exception:  # Some plugin did not foresee such input. Its message is for whoever runs the service.
        return Refusal(422, "The model failed on this input. The service's log has the cause.", traceback.format_exc())


def _timeline(engine: Engine, question: Question) -> list[dict[str, Any]]:
    from cuefuse._streaming import timeline

    def check_count(stage: str, done: int, total: int) -> None:
        """Progress is first reported before any window is predicted."""
        if total > MAX_WINDOWS:
            raise TooLarge(f"The timeline has {total} windows, and the limit is {MAX_WINDOWS}. Give a longer hop.")

    window, hop = question.options.get("window"), question.options.get("hop")
    with engine._runtime.active():
        return [each.to_dict() for each in timeline(engine._usable, question.inputs, window, hop, check_count)]


def load_in_worker(model: bytes, device: str, cores: int) -> None:
    """Make this process ready to serve a pickled `Model`, on that device and so many cores."""
    global _engine
    trained = pickle.loads(model)
    _engine = Engine(trained.study, trained, cache=False, device=device)
    with_cores(cores, lambda: warm(_engine))


def answer_in_worker(question: Question, limits: Limits, cores: int) -> Answer:
    """Answer with the model that `load_in_worker` loaded."""
    return with_cores(cores, lambda: answer(_engine, question, limits))
