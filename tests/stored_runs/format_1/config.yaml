name: rockburst_synthetic_sample
seed: 0
data:
  path: input/table.csv
  columns: {}
  sheet: null
  encoding: null
  delimiter: null
  header_lines: []
  first_line: null
  last_line: null
  skip_lines: []
  pad_short_rows: false
  keep_summary_rows: false
  drop_incomplete: false
  decimal: null
  missing: []
  strip: []
  ranges: null
  bounds: null
  percent: null
  dataset: null
  target: grade
  task: classification
  features: [stress_ratio, brittleness, wet]
  categorical: []
  classes: [N, L, M, H]
  derive: {}
  relabel: {}
  group: null
  id: case
  units: {}
  synthetic: true
preprocess:
  impute: null
  select: null
  scale: minmax
  oversample: random
  smote_neighbors: 5
split:
  identical_rows: together
  feature_sets: []
  method: shuffle
  test_size: 0.3
models:
  svm:
    type: svm
    params:
      kernel: rbf
      degree: 3
      coef0: 0.0
      class_weight: null
      tol: 0.001
      max_iter: 1000000
    base: null
    tune:
      method: bas
      folds: 3
      metric: accuracy
      class: null
      space:
        C:
          low: 0.01
          high: 100.0
          log: true
          step: null
          points: null
        gamma:
          low: 0.01
          high: 100.0
          log: true
          step: null
          points: null
      tie_break: null
      one_standard_error: false
      iterations: 3
      step: 0.8
      eta: 0.95
      c: 3.0
    curves: {}
    preprocess: {}
    decision: {}
  boosted:
    type: adaboost
    params:
      n_estimators: 3
      learning_rate: 1.0
      random_state: null
    base: svm
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  forest:
    type: random_forest
    params:
      n_estimators: 10
      max_depth: null
      max_features: sqrt
      min_samples_split: 2
      min_samples_leaf: 1
      random_state: null
      criterion: gini
      bootstrap: true
      class_weight: null
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision:
      calibrate: true
decision:
  calibrate: false
  costs: null
  min_recall: null
permutation_importance: 0
charts: []
report:
  formats: [svg]
require:
  svm.test.accuracy:
    min: 0.1
    max: null
sweep: {}
