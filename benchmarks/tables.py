"""The tables that benchmarks use, as clean CSV files with the target in the column `y`."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from geoml_cli.config import yaml_io
from geoml_cli.config.data_schema import Data
from geoml_cli.tables.load import load

STARTED_IN = Path.cwd()
BLAST = ["S_over_B", "H_over_B", "B_over_D", "T_over_B", "Pf_kg_m3", "XB_m", "E_GPa"]
REAL = {
    "rockburst_zhou2016": "target: Burst_Ranking, features: [SCF, B1, Wet], classes: [N, L, M, H]",
    "rockburst_shallow": """target: Strength class, classes: [None, Light, Moderate, Strong],
        features: [σθ/MPa, σc/MPa, σt/MPa, Wet]""",
    "stope_mathews": "target: Stability, features: [HR, N], classes: [0, 1]",
    "tunnel_squeezing": "target: Class, features: [D (m), H(m), Q, K(MPa)], classes: [1, 2, 3]",
    "liquefaction_spt": """target: Liq, classes: [0, 1],
        features: [M, amax, Avg Depth, Depth GWT, Vv, V'v, (N1)60, FC]""",
    "liquefaction_gravel": """target: Liqefied ？, classes: [No, Yes], strip: [a, b],
        features: [Mw, PGA, N'120, Vs1 (m/s), σ'v (kPa), Dw (m), Ds (m)]""",
    "lateral_spreading": """target: Target, classes: [0, 1], features: [GWD (m), Elevation, L (km),
        Slope (%), PGA (g), qc1Ncs_med, qc1Ncs_std, Ic_med, Ic_std]""",
    "seismic_bumps": """target: class, classes: [0, 1],
        features: [genergy, gpuls, gdenergy, gdpuls, nbumps, nbumps2, nbumps3, energy]""",
    "blast_fragmentation": f"target: x50_m, features: {BLAST}",
    "flyrock": """target: Flyrock Distance (m), header_lines: [2, 3], last_line: 265, features: [
        Hole Diameter (mm), Hole Depth (m), Burden to Spacing Ratio, Stemming (m),
        Max Charge Per Delay (Kg), Powder Factor (kg/m3)]""",
}


class Prepared(NamedTuple):
    name: str
    path: Path
    data: dict
    rows: int

    @property
    def label(self):
        return f"{self.name} ({self.rows:,} × {len(self.data['features'])})"

    @property
    def classify(self):
        return "classes" in self.data

    def config(self, models, **keys):
        path = self.path.with_suffix(".yaml")
        values = {"data": self.data, "split": {"method": "shuffle"}, "models": models} | keys
        path.write_text(yaml_io.dump(values), encoding="utf-8")
        return path


def cases():
    if "GEOML_CASES" not in os.environ:
        sys.exit("Set GEOML_CASES to the folder of real case histories (docs/benchmarks.md).")
    return STARTED_IN / os.environ["GEOML_CASES"]


def _save(name, X, y, classes, folder):
    frame = pd.DataFrame(X).add_prefix("x")
    data = {"path": str(folder / f"{name}.csv"), "target": "y", "features": list(frame)}
    frame.assign(y=y).to_csv(data["path"], index=False)
    data |= {"classes": list(range(classes))} if classes else {"task": "regression"}
    return Prepared(name, Path(data["path"]), data | {"synthetic": "synthetic" in name}, len(y))


def real(name, folder):
    (path,) = cases().glob(f"{name}.*")
    table = load(Data(path=str(path), **yaml_io.parse(f"{{{REAL[name]}}}", name)[0])).table
    return _save(name, table.X, table.y, len(table.classes), folder)


def synthetic(rows, columns, classes, folder):
    """Friedman's first function of five uniform features, cut into grades if `classes`."""
    random = np.random.default_rng(0)
    X = random.random((rows, columns)).round(4)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    y = (y + 10 * X[:, 3] + 5 * X[:, 4] + random.normal(size=rows)).round(3)
    y = pd.qcut(y, classes, labels=False) if classes else y
    return _save(f"synthetic_{'grades' if classes else 'values'}", X, y, classes, folder)
