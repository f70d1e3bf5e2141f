"""SymPy derivations of the sample bounds; the numbers come from these same expressions."""
