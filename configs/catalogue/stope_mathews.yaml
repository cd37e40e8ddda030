# Open-stope stability on 426 cases of the Mathews graph. Downloaded on first use.
data:
  dataset: stope_mathews
  target: Stability
  relabel: {0: stable, 1: unstable}
  classes: [stable, unstable]
  features: [HR, N]
  units: {HR: m}
  monotone: {HR: increasing, N: decreasing}
models:
  baseline: {type: baseline}
  equation: {type: equation}
  auto: {type: auto}
# The Mathews stability graph.
charts:
  - {x: HR, y: N, log_x: true, log_y: true}
