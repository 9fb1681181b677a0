"""What can go wrong: the same classes and reasons, embedded and remote."""


class Error(Exception):
    """The base of every causalwire error.

    `reason` is a stable name in upper snake case for programs to test. The message is for people.
    """

    reason = "UNKNOWN"

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        if reason is not None:
            self.reason = reason


class InvalidInput(Error, ValueError):
    """The data or the options cannot be analysed. The message names the place and the remedy."""

    reason = "INVALID_INPUT"


class LimitExceeded(Error):
    """The job is larger than a stated limit."""

    reason = "LIMIT_EXCEEDED"


class DeadlineExceeded(Error, TimeoutError):
    """The call's timeout ran out, and its work was stopped."""

    reason = "DEADLINE_EXCEEDED"


class Cancelled(Error):
    """The call was cancelled, and its work was stopped."""

    reason = "CANCELLED"


class Unavailable(Error):
    """No server could answer, even after the call was replayed.

    `retry_seconds` is how long a busy server asks its caller to wait.
    """

    reason = "UNAVAILABLE"
    retry_seconds = 0.0


class Unauthenticated(Error):
    """The server wants a token, and got none or a wrong one."""

    reason = "UNAUTHENTICATED"


class InternalError(Error):
    """The fault is causalwire's, not the caller's."""

    reason = "INTERNAL"
