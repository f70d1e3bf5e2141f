"""PyMC models of success probabilities and heuristic errors, and Empirical Bayes fits."""
