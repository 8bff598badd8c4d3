"""What the service allows."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError

from cuefuse._service import MAX_DURATION, MAX_MEMORY, MAX_SIZE, QUEUE, TIMEOUT
from cuefuse._study.config import Positive
from cuefuse.errors import InputError
from cuefuse.limits import Limits
from cuefuse.threads import cores

MEGABYTE = 10**6
# Each worker holds a copy of the model and its libraries, so a large machine does not get one per core unasked.
MAX_DEFAULT_JOBS = 4
# The most that ordinary equipment records: 4K pictures, a phone's slow motion, studio sound.
MAX_PIXELS = 4096 * 2304
MAX_FRAME_RATE = 240
MAX_SAMPLE_RATE = 192_000


class ServiceSettings(BaseModel, frozen=True, extra="forbid"):
    """The keywords of `create_app`, which describes them. Sizes are in megabytes and times in seconds."""

    # What a header can carry unchanged: visible ASCII.
    token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = Field(None, repr=False)
    jobs: Annotated[int, Field(ge=0)] | None = None
    queue: Annotated[int, Field(ge=0)] = QUEUE
    max_size: Positive = MAX_SIZE
    max_duration: Positive = MAX_DURATION
    max_memory: Positive = MAX_MEMORY
    timeout: Positive = TIMEOUT

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """Validate the settings. An `InputError` names the first that is wrong, and never repeats the token."""
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            if problem["loc"][0] == "token":
                raise InputError("The token must be ASCII letters, digits or punctuation, without spaces.") from None
            raise InputError(f"{problem['loc'][0]}: {problem['msg']}.") from None

    @property
    def workers(self) -> int:
        """How many predictions run at once."""
        return self.jobs or min(cores(), MAX_DEFAULT_JOBS)

    @property
    def limits(self) -> Limits:
        """What readers may decode of one file."""
        return Limits(self.max_duration, MAX_PIXELS, self.max_duration * MAX_FRAME_RATE, MAX_SAMPLE_RATE)
