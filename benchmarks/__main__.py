"""python -m benchmarks [PART...]: measures, and rewrites the files in benchmarks/results/."""

import sys
import tempfile
from pathlib import Path

from benchmarks import (
    accuracy,
    against_skll,
    batch,
    commands,
    comparison,
    constants,
    coverage,
    default_study,
    design,
    everything,
    examples,
    extrapolation,
    local_cases,
    matrix,
    optimisers,
    promises,
    queries,
    risk,
    studies,
    swarms,
    walk,
    without_fork,
)
from benchmarks.measure import RESULTS

PARTS = {
    "studies": studies.main,
    "nested": studies.nested,
    "swarms": swarms.main,
    "batch": batch.main,
    "optimisers": optimisers.main,
    "swarm_on_blasts": examples.swarm,
    "criteria": examples.criteria,
    "audits": examples.audits,
    "commands": commands.main,
    "small": matrix.small,
    "large": matrix.large,
    "default_study": default_study.main,
    "models": everything.models,
    "tuners": everything.tuners,
    "sizes": everything.commands,
    "without_fork": without_fork.main,
    "accuracy": accuracy.random_folds,
    "sites": accuracy.new_sites,
    "autogluon": accuracy.against_autogluon,
    "intervals": promises.main,
    "false_alarms": comparison.false_alarms,
    "compare": comparison.speed,
    "coverage": coverage.main,
    "local_cases": local_cases.main,
    "skll": against_skll.main,
    "queries": queries.main,
    "design": design.main,
    "risk": risk.main,
    "extrapolation": extrapolation.main,
    "walk": walk.main,
    "constants": constants.main,
    "monotone": accuracy.with_directions,
}

if __name__ == "__main__":
    names = sys.argv[1:] or ["studies", "commands", "small", "large"]
    if unknown := set(names) - set(PARTS):
        sys.exit(f"No such part: {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    for name in names:
        print(f"\n## {name}")
        RESULTS.start(name)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
