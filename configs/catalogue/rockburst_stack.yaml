# A stack of an index, a forest and an SVM on the 246 real cases of Zhou, Li and Mitri 2016, beside
# two published criteria. The table is downloaded on first use.
extends: rockburst_zhou2016.yaml
data:
  monotone: null
split: {method: kfold, folds: 5, repeats: 2}
models:
  auto: null
  russenes: {type: criterion, params: {name: russenes}}
  wang_energy: {type: criterion, params: {name: wang_energy}}
  forest: {type: random_forest}
  svm: {type: svm, tune: {method: grid, folds: 5}}
  stack: {type: stack, members: [equation, forest, svm]}
