# Rockburst grade with AdaBoost over a BAS-tuned SVM, after Liu Xiaoyue and Ji Hongyu.
# The table is a synthetic stand-in: the study's 194 cases are not available.
data:
  path: ../data/rockburst_synthetic.csv
  synthetic: true
  target: grade
  features: [stress_ratio, brittleness, wet]
  classes: [N, L, M, H]
preprocess:
  scale: minmax
  oversample: random
split:
  method: shuffle
  test_size: 0.3
models:
  svm: {type: svm}
  bas_svm:
    type: svm
    params: {kernel: rbf}
    tune:
      method: bas
      folds: 10
      space:
        C: {low: 0.01, high: 100, log: true}
        gamma: {low: 0.01, high: 100, log: true}
      iterations: 200
      step: 0.8
      eta: 0.95
      c: 3
  # The paper reads its 46 rounds and rate of 0.8 off error curves. Here inner folds choose both.
  adaboost_svm:
    type: adaboost
    base: svm
    tune: &rounds_and_rate
      method: grid
      folds: 10
      space:
        n_estimators: {low: 1, high: 50}
        learning_rate: &rates [0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
  adaboost_bas_svm:
    type: adaboost
    base: bas_svm
    tune: *rounds_and_rate
    curves:
      n_estimators: [50]
      learning_rate: *rates
  # The empirical criteria that the models must beat.
  russenes: {type: criterion, params: {name: russenes}}
  wang_stress: {type: criterion, params: {name: wang_stress}}
  wang_brittleness: {type: criterion, params: {name: wang_brittleness}}
  wang_energy: {type: criterion, params: {name: wang_energy}}
