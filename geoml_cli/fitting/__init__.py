"""From training rows to a fitted pipeline: splits, preprocessing, tuning and decision rules.

What a plan needs (`splits`, `training`, `recipe`) imports no scikit-learn, so `check` stays quick.
"""
