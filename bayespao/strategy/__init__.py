"""Strategies, their cost, and the optimisers."""
