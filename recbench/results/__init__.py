"""Leaderboards and their statistics."""
