"""Ways to put users into groups."""
