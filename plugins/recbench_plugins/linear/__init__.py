"""List models that are linear in a history, and have a closed form."""
