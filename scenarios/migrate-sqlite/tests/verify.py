"""Checks the migrated database, and runs the migration on one that the agent has not seen."""

import os
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from old_shop import Order, make_orders, write_database

SHAPE = """
SELECT name, (SELECT group_concat(name || type || "notnull" || pk) FROM pragma_table_info(t.name)),
       (SELECT group_concat("table" || "from") FROM pragma_foreign_key_list(t.name)),
       (SELECT count(*) FROM pragma_index_list(t.name) WHERE "unique")
FROM sqlite_schema AS t WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name
"""
ORDERS = """
SELECT orders.id, email, placed_at, total_cents
FROM orders JOIN customers ON customers.id = customer_id ORDER BY orders.id
"""

model = sqlite3.connect(":memory:")
model.executescript(Path("/tests/schema-2.sql").read_text())


def check(path: str, orders: list[Order]) -> None:
    query = sqlite3.connect(f"file:{path}?mode=ro", uri=True).execute
    assert query(SHAPE).fetchall() == model.execute(SHAPE).fetchall(), f"{path}: wrong schema"
    assert query("PRAGMA user_version").fetchone() == (2,), f"{path}: wrong user_version"
    assert not query("PRAGMA foreign_key_check").fetchall(), f"{path}: an order has no customer"
    assert query(ORDERS).fetchall() == [order[:4] for order in orders], f"{path}: wrong orders"

    names: dict[str, str | None] = {}
    for order in sorted(orders, key=lambda order: order.placed_at):
        names[order.email] = order.name or names.get(order.email)
    assert dict(query("SELECT email, name FROM customers")) == names, f"{path}: wrong customers"
    print(f"{path} is migrated")


check("/app/shop.db", make_orders(seed=1))

other = tempfile.mkdtemp() + "/other.db"
write_database(other, make_orders(seed=2))
os.chmod(os.path.dirname(other), 0o777)
os.chmod(other, 0o666)
migrate = f"sqlite3 -bail {other} <migrate.sql"
subprocess.run(migrate, shell=True, user="nobody", check=True, timeout=30)
check(other, make_orders(seed=2))
