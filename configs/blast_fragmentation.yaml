# Mean fragment size of 97 real bench blasts (Hudaverdi, Kulatilake and Kuzu 2010).
# Random folds score a new blast at a known site. For a new site, add --set data.group=site.
data:
  path: ../data/blast_fragmentation.csv
  target: x50_m
  id: blast_id
  features: [S_over_B, H_over_B, B_over_D, T_over_B, Pf_kg_m3, XB_m, E_GPa]
models:
  baseline: {type: baseline}
  forest:
    type: random_forest
    params: {n_estimators: 500}
  auto: {type: auto}
