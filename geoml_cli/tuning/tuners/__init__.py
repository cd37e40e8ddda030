"""One file per tuner. A file here that defines `TUNER` is all that one needs."""

import pkgutil
from functools import reduce
from importlib import import_module
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from geoml_cli.tuning.tuner import Tuner

TUNERS = [import_module(file.name).TUNER for file in pkgutil.iter_modules(__path__, f"{__name__}.")]

if TYPE_CHECKING:
    Tune = Tuner
else:
    Tune = Annotated[reduce(or_, TUNERS), Field(discriminator="method")]
