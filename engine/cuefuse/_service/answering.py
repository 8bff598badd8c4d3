"""One prediction within the service's limits."""

import traceback
from collections.abc import Mapping
from typing import Any

from cuefuse._engine import Engine
from cuefuse._service.refusal import Refusal
from cuefuse.errors import InputError, UnreadableFile
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.weights import WeightsError


def answer(engine: Engine, inputs: Mapping[str, Any], limits: Limits) -> dict[str, Any] | Refusal:
    try:
        with limited(limits):
            return engine.predict(inputs).to_dict()
    except (InputError, UnreadableFile) as error:
        return Refusal(413 if isinstance(error, TooLarge) else 422, str(error))
    except WeightsError as error:
        return Refusal(503, "The service lacks pretrained weights that this input needs.", str(error))
    except Exception:  # Some plugin did not foresee such input. Its message is for whoever runs the service.
        return Refusal(422, "The model failed on this input. The service's log has the cause.", traceback.format_exc())
