"""An item is a price in cents and a quantity."""


def subtotal(items: list[tuple[int, int]]) -> int:
    return sum(price * quantity for price, quantity in items)


def total(items: list[tuple[int, int]], *, tax_percent: int = 0) -> int:
    net = subtotal(items)
    return net + net * tax_percent // 100
