"""Log lines that cannot hold a patient's identity. Loaded with the settings, so it imports nothing of LIT's."""

import logging
import traceback
from typing import Any

# Errors whose text speaks of code or machines. Any other may quote the value that it stumbled over.
IMPERSONAL = {
    "AttributeError",
    "ImportError",
    "MemoryError",
    "ModuleNotFoundError",
    "NameError",
    "OperationalError",
    "OutOfMemoryError",
}
# Their warnings quote the headers that they read.
DICOM_LIBRARIES = {"pydicom", "pynetdicom", "highdicom"}


class IdentityFreeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord(vars(record) | {"exc_text": None})
        origin = record.name.partition(".")[0]
        warning = origin == "py" and any(f"/{name}/" in record.getMessage() for name in DICOM_LIBRARIES)
        # Celery repeats an error's text in its own line.
        if warning or origin in DICOM_LIBRARIES or (origin == "celery" and record.exc_info):
            record.msg, record.args = f"(text withheld, from {record.module}.py:{record.lineno})", None
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        error: BaseException | None = ei[1]
        chain: list[BaseException] = []
        while error and error not in chain:
            chain.insert(0, error)
            error = error.__cause__ or error.__context__
        return "\n".join(map(_describe, chain))


def _describe(error: BaseException) -> str:
    name = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        text = error.strerror
    else:
        text = str(error) if name in IMPERSONAL else "(text withheld)"
    return f"Traceback (most recent call last):\n{''.join(traceback.format_tb(error.__traceback__))}{name}: {text}"


def formatter() -> logging.Formatter:
    """For the settings. Python's warnings are sent through it too."""
    logging.captureWarnings(True)
    return IdentityFreeFormatter("{asctime} {levelname} {name}: {message}", style="{")
