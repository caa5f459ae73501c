"""Trees that re-rank the candidates of list models."""
