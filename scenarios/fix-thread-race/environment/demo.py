"""Five threads try to spend the same 100."""

import time
from concurrent.futures import ThreadPoolExecutor

from bank import Bank

bank = Bank({"a": 100, "b": 0}, journal=lambda *_: time.sleep(0.05))
with ThreadPoolExecutor(5) as pool:
    for _ in range(5):
        pool.submit(bank.transfer, "a", "b", 100)
print("the bank began with 100, and now holds", bank.balance("a") + bank.balance("b"))
