"""One prediction within the service's limits, in the service's own process or in a worker."""

import pickle
import traceback
from collections.abc import Mapping
from typing import Any

from cuefuse._engine import Engine
from cuefuse._service.refusal import Refusal
from cuefuse._service.warming import warm
from cuefuse.errors import InputError, UnreadableFile
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.threads import with_cores
from cuefuse.weights import WeightsError

# The fields of a `Prediction`, or why there is none.
Answer = dict[str, Any] | Refusal

# In a worker process, the engine that it serves.
_engine: Engine


def answer(engine: Engine, inputs: Mapping[str, Any], limits: Limits) -> Answer:
    """Predict one recording, and turn any error into the refusal that the client gets."""
    try:
        with limited(limits):
            return engine.predict(inputs).to_dict()
    except (InputError, UnreadableFile) as error:
        return Refusal(413 if isinstance(error, TooLarge) else 422, str(error))
    except WeightsError as error:
        return Refusal(503, "The service lacks pretrained weights that this input needs.", str(error))
    except Exception:  # Some plugin did not foresee such input. Its message is for whoever runs the service.
        return Refusal(422, "The model failed on this input. The service's log has the cause.", traceback.format_exc())


def load_in_worker(model: bytes, device: str, cores: int) -> None:
    """Make this process ready to serve a pickled `Model`, on that device and so many cores."""
    global _engine
    trained = pickle.loads(model)
    _engine = Engine(trained.study, trained, cache=False, device=device)
    with_cores(cores, lambda: warm(_engine))


def answer_in_worker(inputs: Mapping[str, Any], limits: Limits, cores: int) -> Answer:
    """Predict one recording with the model that `load_in_worker` loaded."""
    return with_cores(cores, lambda: answer(_engine, inputs, limits))
