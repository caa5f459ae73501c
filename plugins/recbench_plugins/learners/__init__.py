"""Learners for `stack`. Each builds a scikit-learn regressor, and imports it only then."""
