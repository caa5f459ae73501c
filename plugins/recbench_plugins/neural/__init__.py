"""Neural networks, which need torch."""
