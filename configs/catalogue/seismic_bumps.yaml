# A strong seismic bump in the next shift, 2,578 shifts: Sikora and Wrobel 2010.
# Downloaded on first use. Only 170 shifts are hazardous: read recall and AUC, not accuracy.
data:
  dataset: seismic_bumps
  target: class
  # Not nbumps6, nbumps7 and nbumps89, which are zero throughout.
  features: [seismic, seismoacoustic, shift, genergy, gpuls, gdenergy, gdpuls, ghazard,
             nbumps, nbumps2, nbumps3, nbumps4, nbumps5, energy, maxenergy]
  categorical: [seismic, seismoacoustic, shift, ghazard]
  classes: [0, 1]
preprocess: {scale: quantile, oversample: random}
split: {method: kfold, folds: 5, repeats: 1}
models:
  baseline: {type: baseline}
  linear: {type: linear}
  forest: {type: random_forest}
