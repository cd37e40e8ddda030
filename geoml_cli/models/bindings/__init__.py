"""The only use of scikit-learn's private API: its compiled SVM solver and tree builder.

On small tables the public estimators spend most of each fit validating their input.
tests/models compares both with the public estimators, and pyproject.toml caps the version.
"""
