"""One JSON object per line on standard error, with none of a user's names or values."""

import json
import logging
import traceback
from datetime import UTC, datetime

_LOGGER = logging.getLogger("causalwire")


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _LOGGER.setLevel(level.upper())


def log(level: int, event: str, error: BaseException | None = None, **fields: object) -> None:
    """Record an event. Its fields must be counts, codes and ids, never text from a call."""
    _LOGGER.log(level, event, exc_info=error, extra={"fields": fields})


def is_debugging() -> bool:
    return _LOGGER.isEnabledFor(logging.DEBUG)


def announce(event: str, **fields: object) -> None:
    """Record an event whatever the log level, because programs wait for it."""
    record = _LOGGER.makeRecord(
        _LOGGER.name, logging.INFO, "", 0, event, (), None, extra={"fields": fields}
    )
    _LOGGER.handle(record)


class _JsonFormatter(logging.Formatter):
    """Leaves out the messages of exceptions and of other libraries, which may quote the data."""

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        if record.name == _LOGGER.name and "fields" in vars(record):
            entry |= {"event": record.msg, **vars(record)["fields"]}
        elif record.name == _LOGGER.name:
            # Our own words for people, without any arguments.
            entry |= {"event": "notice", "message": record.msg}
        else:
            place = f"{record.pathname}:{record.lineno}"
            entry |= {"event": "library_message", "logger": record.name, "place": place}
        if record.exc_info and (error := record.exc_info[1]):
            entry["error_type"] = type(error).__name__
            entry["stack"] = [
                f"{frame.filename}:{frame.lineno} in {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        return json.dumps(entry)
