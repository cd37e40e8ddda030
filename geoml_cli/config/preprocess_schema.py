"""The config keys of what is learned from the training rows before a model is fitted."""

from typing import Annotated, Literal

from pydantic import Field

from geoml_cli.section import Section


class Selection(Section):
    """Backward elimination: a forest ranks the features and the weakest is dropped, in turn."""

    keep: Annotated[int, Field(ge=1)] | Literal["cv"]
    """How many features to keep, or `cv` for the count at which a forest cross-validates best."""
    folds: int = Field(default=5, ge=2)
    """Inner folds behind `keep: cv`."""
    trees: int = Field(default=100, ge=1, le=10_000)
    """Trees in each ranking forest."""


class Preprocess(Section):
    """Steps fitted on training rows only, in this order: impute, select, scale, oversample."""

    impute: Literal["median", "mean"] | None = None
    """Fills missing values (categories: with the commonest). Without it they are an error."""
    select: Selection | None = None
    """Drops the weakest features."""
    scale: Literal["minmax", "zscore", "quantile", "magnitude", "none"] = "minmax"
    """Puts numeric features on one scale. `magnitude` only enlarges those in very small numbers."""
    target: Literal["zscore", "log", "sqrt", "none"] = "zscore"
    """In regression, the scale that models are fitted on. Scores are in the target's own unit."""
    oversample: Literal["random", "smote", "none"] = "none"
    """Brings every class up to the largest, with copies or with SMOTE's interpolated rows."""
    smote_neighbors: int = Field(default=5, ge=1)
    """Neighbours that SMOTE interpolates between."""
