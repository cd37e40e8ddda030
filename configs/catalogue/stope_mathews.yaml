# Open-stope stability on 426 cases of the Mathews graph. Downloaded on first use.
data:
  dataset: stope_mathews
  target: Stability
  relabel: {0: stable, 1: unstable}
  classes: [stable, unstable]
  derive: {log_N: log10(N)}  # the stability number spans several orders of magnitude
  features: [HR, log_N]
  units: {HR: m}
models:
  baseline: {type: baseline}
  auto: {type: auto}
