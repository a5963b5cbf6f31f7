"""Accounts, and transfers between them."""

from collections.abc import Callable


class Bank:
    def __init__(self, balances: dict[str, int], journal: Callable[[str, str, int], None]) -> None:
        """`journal` must be told of a transfer before it takes effect. It is slow, and may raise."""
        self._balances = dict(balances)
        self._journal = journal

    def balance(self, account: str) -> int:
        return self._balances[account]

    def transfer(self, source: str, target: str, amount: int) -> bool:
        """Moves the amount if the source has it. The two may be the same account."""
        left = self._balances[source] - amount
        if left < 0:
            return False
        self._journal(source, target, amount)
        self._balances[source] = left
        self._balances[target] += amount
        return True
