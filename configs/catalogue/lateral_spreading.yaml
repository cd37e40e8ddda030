# Lateral spreading at 6,505 sites: Durante and Rathje 2021. Downloaded on first use.
# Neighbouring sites resemble each other, so these scores overstate those in another region.
data:
  dataset: lateral_spreading
  target: Target
  id: Test ID
  # Not Displ (m), which defines the target, nor the map coordinates.
  features: [GWD (m), Elevation, L (km), Slope (%), PGA (g)]
  classes: [0, 1]
split: {method: shuffle, test_size: 0.3}
models:
  baseline: {type: baseline}
  linear: {type: linear}
  forest: {type: random_forest}
