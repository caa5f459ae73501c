"""Second-level learners for `stack`. Each is a scikit-learn regressor, imported when it is built."""
