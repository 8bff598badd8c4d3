"""An answer other than a prediction."""

# Seconds after which a client that was turned away should try again.
RETRY_AFTER = 1


class Refusal(Exception):
    """`detail` is for the client. `cause` may name the server's files, so it is only logged."""

    def __init__(self, status: int, detail: str, cause: str = "") -> None:
        super().__init__(status, detail, cause)
        self.status, self.detail, self.cause = status, detail, cause

    @property
    def headers(self) -> dict[str, str]:
        """The response headers that go with the status."""
        by_status = {
            401: {"WWW-Authenticate": "Bearer"},
            408: {"Connection": "close"},
            503: {"Retry-After": str(RETRY_AFTER)},
        }
        return by_status.get(self.status, {})
