"""The errors and warnings that bayespao raises."""


class BayesPAOError(ValueError):
    """Bad input. The message names the value and the remedy."""


class TooLargeError(BayesPAOError):
    """Input past a stated limit of size."""


class BayesPAOWarning(UserWarning):
    """Input that was usable only after a stated rule was applied to it."""
