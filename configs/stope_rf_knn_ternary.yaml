# Stability of entry-type excavations with a forest and KNN, after Zhang Wengang and others.
# The table is a synthetic stand-in: the study's 399 cases are not available.
data:
  path: ../data/stope_synthetic.csv
  synthetic: true
  target: stability
  features: [rmr, span]
  classes: [stable, potentially_unstable, unstable]
  units: {span: m}
  monotone: {rmr: decreasing, span: increasing}
split:
  method: shuffle
  test_size: 100
models:
  # Calling an unstable stope stable costs most, so its recall chooses and accuracy breaks ties.
  forest:
    type: random_forest
    tune:
      method: grid
      folds: 10
      metric: recall
      class: unstable
      tie_break: accuracy
      space:
        n_estimators: {low: 10, high: 200}
        max_depth: {low: 1, high: 10}
  knn:
    type: knn
    tune:
      method: grid
      folds: 10
      metric: recall
      class: unstable
      tie_break: accuracy
      space:
        n_neighbors: {low: 1, high: 20}
# The critical span graph.
charts:
  - {x: rmr, y: span, every_model: true}
