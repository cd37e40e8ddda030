"""How the engine tells a front end what it is doing. This one tells nobody."""


class Progress:
    def start(self, label: str, total: float) -> None:
        """A stage with `total` units of work begins."""

    def advance(self, amount: float = 1) -> None:
        """Some of the stage's work is done."""


SILENT = Progress()
