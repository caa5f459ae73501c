"""The datasets that recbench knows by name."""
