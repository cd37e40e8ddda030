"""The failures that reach the user as one message and an exit code."""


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
