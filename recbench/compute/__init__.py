"""Numerical tools that several families of plugins need."""
