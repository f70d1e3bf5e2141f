"""Learn the cheapest way to run costly pass/fail checks, and search with a noisy heuristic.

Names load on first use, so importing the package costs none of PyMC, ArviZ, SymPy or numba.
They are listed in ``__init__.pyi``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
