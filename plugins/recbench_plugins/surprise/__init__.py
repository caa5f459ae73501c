"""Surprise's algorithms (Hug 2020), run by Surprise itself, at its own defaults."""
