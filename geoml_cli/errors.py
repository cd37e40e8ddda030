"""The failures that reach the user as one message and an exit code."""

import os


class GeomlError(Exception):
    """Work that could not be finished, for a reason the message explains."""

    exit_code = 3


class InputError(GeomlError):
    """A bad config, table or argument. The message says where, what was found and what to do."""

    exit_code = 2


class ConfigKeyError(InputError):
    """A problem with one config key. The loaded config adds the file and line that set it."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


def describe_failure(error: Exception) -> tuple[str, int]:
    """The message and exit code for any failure. GEOML_DEBUG=1 lets an unexpected one through."""
    if isinstance(error, GeomlError):
        return str(error), error.exit_code
    if os.environ.get("GEOML_DEBUG"):
        raise error
    return f"{type(error).__name__}: {error}\nSet GEOML_DEBUG=1 for the traceback.", 3
