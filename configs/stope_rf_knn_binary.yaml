# The stope study with potentially unstable cases counted as unstable, on the synthetic stand-in.
extends: stope_rf_knn_ternary.yaml
data:
  relabel: {potentially_unstable: unstable}
  classes: [stable, unstable]
