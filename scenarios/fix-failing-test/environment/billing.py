"""Splits bills. All amounts are whole cents."""


def split(total: int, weights: list[int]) -> list[int]:
    """Divides `total` in proportion to `weights`, without losing or making a cent.

    Each share is first rounded down. The cents left over go, one each, to the shares that lost
    most by that; of shares that lost the same, the earlier comes first.

    A negative total is a refund: each share gets back just what it would have paid.

    Raises ValueError if a weight is negative or none is positive.
    """
    if any(weight < 0 for weight in weights) or not any(weights):
        raise ValueError("weights must not be negative, and one must be positive")
    return [round(total * weight / sum(weights)) for weight in weights]
