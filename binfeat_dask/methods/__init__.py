"""Our scikit-learn and imbalanced-learn estimators."""
