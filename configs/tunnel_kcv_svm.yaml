# Surrounding-rock grade from TSP forecasts with a K-CV SVM, after Wang Xueqing and others.
# The table is a synthetic stand-in: the study's 50 cases are not available.
data:
  path: ../data/tunnel_synthetic.csv
  synthetic: true
  target: grade
  features: [vp, vs, vp_vs, poisson, density, youngs_modulus]
  classes: [2, 3, 4, 5]
  units: {vp: m/s, vs: m/s, density: kg/m³, youngs_modulus: GPa}
preprocess:
  scale: zscore
split:
  method: shuffle
  test_size: 10
models:
  kcv_svm:
    type: svm
    params: {kernel: linear}
    tune: {method: kcv, folds: 10, accept: 0.9, max_attempts: 20}
  clustering: {type: hierarchical_clustering}
  bayes: {type: bayes_discriminant}
