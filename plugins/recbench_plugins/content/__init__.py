"""Models that work from the attributes of items and users."""
