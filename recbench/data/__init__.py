"""Ratings, and reading them from datasets, files and DataFrames."""
