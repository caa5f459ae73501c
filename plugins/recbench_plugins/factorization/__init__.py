"""Models that give each user and each item a short vector."""
