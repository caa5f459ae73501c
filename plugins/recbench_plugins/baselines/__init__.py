"""What any model must beat."""
