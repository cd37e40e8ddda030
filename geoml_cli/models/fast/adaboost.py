"""AdaBoost that hands the fold's own arrays to its learners, so that their caches apply."""

from geoml_cli.models.estimators.adaboost import Boosting
from geoml_cli.models.fast.unchecked import Unchecked


class FastBoosting(Unchecked, Boosting):
    pass
