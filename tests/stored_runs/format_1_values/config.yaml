name: values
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
  target: ppv
  task: regression
  features: [log_sd, charge, area]
  categorical: []
  classes: null
  derive:
    log_sd: log(distance / sqrt(charge))
    area: pi * burden^2
  relabel: {}
  group: site
  id: null
  units:
    ppv: mm/s
  synthetic: true
preprocess:
  impute: null
  select: null
  scale: minmax
  oversample: none
  smote_neighbors: 5
split:
  identical_rows: together
  feature_sets: []
  method: kfold
  folds: 3
  repeats: 1
models:
  baseline:
    type: baseline
    params: {}
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  formula:
    type: formula
    params:
      expression: 700 * exp(-1.4 * log_sd) + log(charge) / pi
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  svm:
    type: svm
    params:
      kernel: rbf
      gamma: scale
      degree: 3
      coef0: 0.0
      epsilon: 0.1
      tol: 0.001
      max_iter: 1000000
    base: null
    tune:
      method: grid
      folds: 3
      metric: rmse
      class: null
      space:
        C: [1.0, 100.0]
      tie_break: null
      one_standard_error: false
    curves: {}
    preprocess: {}
    decision: {}
  adaboost:
    type: adaboost
    params:
      n_estimators: 4
      learning_rate: 1.0
      random_state: null
    base: linear
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  small_trees:
    type: adaboost
    params:
      n_estimators: 5
      learning_rate: 1.0
      random_state: null
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  auto:
    type: auto
    params:
      random_state: null
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  extra_trees:
    type: extra_trees
    params:
      n_estimators: 10
      max_depth: null
      max_features: 1.0
      min_samples_split: 2
      min_samples_leaf: 1
      random_state: null
      criterion: squared_error
      bootstrap: false
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  forest:
    type: random_forest
    params:
      n_estimators: 10
      max_depth: null
      max_features: 1.0
      min_samples_split: 2
      min_samples_leaf: 1
      random_state: null
      criterion: squared_error
      bootstrap: true
    base: null
    tune: null
    curves: {}
    preprocess:
      select:
        keep: cv
        folds: 2
        trees: 5
    decision: {}
  gaussian_process:
    type: gaussian_process
    params:
      length_scale: null
      amplitude: null
      alpha: null
      nu: 2.5
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  gradient_boosting:
    type: gradient_boosting
    params:
      n_estimators: 10
      max_depth: 3
      max_features: null
      min_samples_split: 2
      min_samples_leaf: 1
      random_state: null
      learning_rate: 0.1
      subsample: 1.0
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  knn:
    type: knn
    params:
      weights: uniform
      metric: minkowski
      p: 2.0
    base: null
    tune:
      method: random
      folds: 3
      metric: rmse
      class: null
      space:
        n_neighbors:
          low: 1
          high: 5
          log: false
          step: null
          points: null
      tie_break: null
      one_standard_error: false
      iterations: 3
    curves: {}
    preprocess: {}
    decision: {}
  linear:
    type: linear
    params:
      alpha: 1.0
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
decision:
  calibrate: false
  costs: null
  min_recall: null
permutation_importance: 2
charts: []
report:
  formats: [svg]
require: {}
sweep: {}
