import cart


def saving(items: list[tuple[int, int]], coupon: int) -> int:
    return min(coupon, cart.add_up(items))
