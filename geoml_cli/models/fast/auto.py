"""`auto` with the fast forests."""

from geoml_cli.models.estimators.auto import Auto
from geoml_cli.models.fast.unchecked import Unchecked


class FastAuto(Unchecked, Auto):
    pass
