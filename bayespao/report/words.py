"""Numbers as a reader wants them."""


def amount(value: float) -> str:
    """Return a cost to about three figures, with no exponent at everyday sizes.

    >>> [amount(x) for x in (0.002, 3.14159, 175.299, 1234567.8)]
    ['0.002', '3.14', '175', '1,234,568']
    """
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def percent(chance: float) -> str:
    """Return a chance in per cent, never rounded to impossible or certain.

    >>> [percent(x) for x in (0, 0.001, 0.254, 0.999, 1)]
    ['0%', '<1%', '25%', '>99%', '100%']
    """
    if 0 < chance < 0.01:
        return "<1%"
    return ">99%" if 0.99 < chance < 1 - 1e-12 else f"{chance:.0%}"
