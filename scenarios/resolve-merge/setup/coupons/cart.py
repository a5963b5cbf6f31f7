"""An item is a price in cents and a quantity."""


def add_up(items: list[tuple[int, int]]) -> int:
    return sum(price * quantity for price, quantity in items)


def total(items: list[tuple[int, int]], *, coupon: int = 0) -> int:
    return max(add_up(items) - coupon, 0)
