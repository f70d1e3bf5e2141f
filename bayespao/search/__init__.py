"""BHS: one search loop, and the ways of scoring a family of siblings."""
