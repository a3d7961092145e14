"""One JSON object a line, on standard error. Nothing that a client sent or said is ever a field."""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

_logger = logging.getLogger("clearline")


def log(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def log_fault() -> None:
    """Record the exception being handled, which is a fault of ours."""
    _logger.exception("fault")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            # A library's arguments, later lines and exception text may quote the client.
            "event": str(record.msg).partition("\n")[0],
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            entry["exception"] = record.exc_info[0].__name__
            entry["stack"] = [
                f"{PurePath(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames
            ]
        return json.dumps(entry)


def log_config(level: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "ERROR"},
        "loggers": {
            "clearline": {"level": level.upper()},
            # Below this level uvicorn logs query strings, and with them keys.
            "uvicorn.error": {"level": "ERROR"},
            "python_multipart": {"level": "CRITICAL"},
        },
    }
