# Rockburst grade on 246 real cases: Zhou, Li and Mitri 2016. Downloaded on first use.
data:
  dataset: rockburst_zhou2016
  columns: {stress_ratio: SCF, brittleness: B1, wet: Wet, grade: Burst_Ranking}
  target: grade
  features: [stress_ratio, brittleness, wet]
  classes: [N, L, M, H]
  monotone: {stress_ratio: increasing, wet: increasing}
models:
  baseline: {type: baseline}
  equation: {type: equation}
  auto: {type: auto}
