"""Figures for predictions and for lists."""
