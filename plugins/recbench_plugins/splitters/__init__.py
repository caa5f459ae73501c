"""Ways to divide ratings into training and test."""
