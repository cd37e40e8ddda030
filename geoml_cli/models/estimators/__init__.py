"""The scikit-learn estimators that geoml adds. They use scikit-learn's public API only."""
