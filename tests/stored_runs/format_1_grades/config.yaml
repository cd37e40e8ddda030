name: grades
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
  features: [ratio, ucs, wet, rock]
  categorical: [rock]
  classes: [N, L, H]
  derive:
    ratio: stress / ucs
  relabel: {}
  group: null
  id: null
  units: {}
  synthetic: true
preprocess:
  impute: median
  select: null
  scale: minmax
  oversample: none
  smote_neighbors: 5
split:
  identical_rows: together
  feature_sets: []
  method: shuffle
  test_size: 8
models:
  baseline:
    type: baseline
    params: {}
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  criterion:
    type: criterion
    params:
      name: kidybinski
      feature: wet
      bounds: null
      falling: false
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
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
    preprocess:
      oversample: random
    decision: {}
  adaboost:
    type: adaboost
    params:
      n_estimators: 4
      learning_rate: 1.0
      random_state: null
    base: svm
    tune: null
    curves:
      learning_rate: [0.5]
    preprocess: {}
    decision: {}
  stumps:
    type: adaboost
    params:
      n_estimators: 6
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
  bayes:
    type: bayes_discriminant
    params:
      shrinkage: null
      priors: null
    base: null
    tune: null
    curves: {}
    preprocess:
      scale: zscore
    decision: {}
  extra_trees:
    type: extra_trees
    params:
      n_estimators: 10
      max_depth: null
      max_features: sqrt
      min_samples_split: 2
      min_samples_leaf: 1
      random_state: null
      criterion: gini
      bootstrap: false
      class_weight: null
    base: null
    tune: null
    curves: {}
    preprocess:
      select:
        keep: 2
        folds: 5
        trees: 5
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
      class_weight: balanced
    base: null
    tune: null
    curves: {}
    preprocess:
      oversample: random
    decision: {}
  gaussian_process:
    type: gaussian_process
    params:
      length_scale: null
      amplitude: null
      nu: 2.5
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision: {}
  gradient_boosting:
    type: gradient_boosting
    params:
      n_estimators: 6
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
  clusters:
    type: hierarchical_clustering
    params:
      n_clusters: null
      linkage: ward
    base: null
    tune: null
    curves: {}
    preprocess:
      scale: quantile
    decision: {}
  knn:
    type: knn
    params:
      n_neighbors: 5
      weights: uniform
      metric: minkowski
      p: 2.0
    base: null
    tune: null
    curves: {}
    preprocess:
      oversample: smote
      smote_neighbors: 2
    decision: {}
  linear:
    type: linear
    params:
      C: 1.0
      class_weight: null
      max_iter: 5000
    base: null
    tune:
      method: kcv
      folds: 3
      metric: accuracy
      class: null
      accept: 0.9
      max_attempts: 2
    curves: {}
    preprocess: {}
    decision: {}
  calibrated:
    type: svm
    params:
      kernel: rbf
      C: 1.0
      gamma: scale
      degree: 3
      coef0: 0.0
      class_weight: null
      tol: 0.001
      max_iter: 1000000
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision:
      calibrate: true
  costs:
    type: linear
    params:
      C: 1.0
      class_weight: null
      max_iter: 5000
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision:
      costs: [[0.0, 1.0, 2.0], [3.0, 0.0, 1.0], [10.0, 4.0, 0.0]]
  recall:
    type: random_forest
    params:
      n_estimators: 20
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
      min_recall: 0.9
  recall_svm:
    type: svm
    params:
      kernel: rbf
      C: 1.0
      gamma: scale
      degree: 3
      coef0: 0.0
      class_weight: null
      tol: 0.001
      max_iter: 1000000
    base: null
    tune: null
    curves: {}
    preprocess: {}
    decision:
      min_recall: 0.8
decision:
  calibrate: false
  costs: null
  min_recall: null
permutation_importance: 0
charts:
- x: ratio
  y: wet
  model: criterion
  every_model: false
  hold: {}
  log_x: false
  log_y: false
  x_range: null
  y_range: null
report:
  formats: [svg]
require: {}
sweep: {}
