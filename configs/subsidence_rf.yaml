# Subsidence factor by forest regression, after Zhao Baocheng, Tan Zhixiang and Deng Kazhong (2016).
# The table is a synthetic stand-in: the study's 34 cases are not available.
data:
  path: ../data/subsidence_synthetic.csv
  synthetic: true
  target: subsidence_factor
  features: [firmness, depth, seam_thickness, loose_layer, hard_share, repeated_mining]
  units: {depth: m, seam_thickness: m, loose_layer: m}
preprocess:
  scale: none
split:
  method: last
  test_size: 3
models:
  forest:
    type: random_forest
    # A node size of 5 leaves nodes of up to 5 rows unsplit, so the fewest to split is 6.
    params: {n_estimators: 500, min_samples_split: 6, max_features: 2}
