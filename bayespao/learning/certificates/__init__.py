"""The two certificates: betting, for any dependence, and a box of rates, for independence."""
