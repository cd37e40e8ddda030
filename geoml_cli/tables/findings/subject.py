"""The table that findings examine."""

import numpy as np
import pandas as pd

from geoml_cli.tables.copies import find_copies
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.series import find_series


class Subject:
    """A loaded table, with the views of it that several findings share."""

    def __init__(self, loaded: Loaded, folds: int | None) -> None:
        table = loaded.table
        self.loaded, self.table, self.folds = loaded, table, folds
        self.copies = find_copies(table, table.features)
        self.series = find_series(table, table.features)
        # Whether each row has both the features and the target of an earlier row.
        cases = pd.DataFrame({"features": self.copies.identical, "target": table.y})
        self.is_repeat = cases.duplicated().to_numpy()
        # The features, without a test file's rows. Labels are objects.
        self.columns = {name: table.numbers(name)[: table.main_rows] for name in table.features}
        for name in table.categories:
            self.columns[name] = np.nan_to_num(self.columns[name], nan=-1).astype(object)
        # The number features, the columns that they are derived from, and a measured target.
        numbers = [*table.inputs.items(), *table.frame.select_dtypes(float).items()]
        self.measurements = {
            str(name): column.to_numpy()[: table.main_rows] for name, column in numbers
        }
        # The same without the target.
        self.inputs = {n: values for n, values in self.measurements.items() if n != table.target}
        self.y = table.y[: table.main_rows]
