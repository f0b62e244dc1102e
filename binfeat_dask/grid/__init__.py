"""Jobs, folds, cell identity, and the steps as plain functions."""
