"""Makes a database of the old form, from orders whose true values are known."""

import random
import sqlite3
from typing import NamedTuple


class Order(NamedTuple):
    id: int
    email: str
    placed_at: str
    total_cents: int
    name: str | None


def make_orders(seed: int) -> list[Order]:
    dice = random.Random(seed)
    return [
        Order(
            id=1000 + 3 * index,
            email=f"buyer{dice.randrange(25)}@example.com",
            placed_at=f"2025-05-{1 + hour // 24:02} {hour % 24:02}:00:00",
            total_cents=dice.choice([1999, -435, 1200, dice.randrange(300_000)]),
            name=dice.choice([None, f"Buyer {index}", f"Buyer's firm {index}"]),
        )
        for index, hour in enumerate(dice.sample(range(28 * 24), 80))
    ]


def write_database(path: str, orders: list[Order]) -> None:
    dice = random.Random(0)
    database = sqlite3.connect(path)
    database.execute(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, email TEXT, name TEXT, placed_at TEXT,"
        " total TEXT)"
    )
    for order in orders:
        email = dice.choice([order.email, order.email.title(), f" {order.email} "])
        total = f"{order.total_cents / 100:,.2f}".removesuffix(".00")
        row = (order.id, email, order.name, order.placed_at, total)
        database.execute("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", row)
    database.commit()
    database.close()


if __name__ == "__main__":
    write_database("shop.db", make_orders(seed=1))
