# XGBoost tuned by a particle swarm, on 97 real bench blasts (Hudaverdi, Kulatilake and Kuzu 2010).
# Beside it: random search on the same budget, the untuned model, and `auto`.
# The search is redone in every fold. For a new site, add --set data.group=site.
data:
  path: ../data/blast_fragmentation.csv
  target: x50_m
  id: blast_id
  features: [S_over_B, H_over_B, B_over_D, T_over_B, Pf_kg_m3, XB_m, E_GPa]
split: {method: kfold, folds: 5, repeats: 1}
explain: [pso_xgboost]
models:
  baseline: {type: baseline}
  xgboost: {type: xgboost}
  pso_xgboost:
    type: xgboost
    tune: {method: pso, population: 10, iterations: 10, folds: 5}
  random_xgboost:
    type: xgboost
    tune: {method: random, iterations: 100, folds: 5}
  auto: {type: auto}
