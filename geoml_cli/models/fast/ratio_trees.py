"""`ratio_trees` with the fast forest."""

from geoml_cli.models.estimators.ratio_trees import RatioTrees
from geoml_cli.models.fast.unchecked import Unchecked


class FastRatioTrees(Unchecked, RatioTrees):
    pass
