# Rock grade from TSP forecasts of the Laoying tunnel, 42 graded sections. Downloaded on first use.
data:
  dataset: tunnel_tsp_s1s2
  ranges: midpoint  # every number is given as a range
  drop_incomplete: target  # two sections have no grade
  columns:
    chainage: 桩号区间
    density: 密度ρ（g/cm3）
    vp: 纵波速度Vp（m/s）
    vs: 横波速度Vs（m/s）
    poisson: 泊松比σ
    youngs_modulus: 动态杨氏模量（GPa）
    grade: 推测围岩级别
  target: grade
  id: chainage
  features: [density, vp, vs, poisson, youngs_modulus]
  classes: [III, IV, V]
  units: {density: g/cm³, vp: m/s, vs: m/s, youngs_modulus: GPa}
split: {method: kfold, folds: 4, repeats: 5}  # grade III has four sections
models:
  baseline: {type: baseline}
  equation: {type: equation}
  auto: {type: auto}
