#!/bin/bash
set -eu

python3 - <<'PYTHON'
source = open("bank.py").read()
source = source.replace("Callable\n", "Callable\nfrom contextlib import ExitStack\nfrom threading import Lock\n")
source = source.replace(
    "= journal\n", "= journal\n        self._locks = {account: Lock() for account in balances}\n"
)
source = source.replace(
    "        left =",
    """\
        with ExitStack() as held:
            # With one order for all threads, no two can wait for each other.
            for account in sorted({source, target}):
                held.enter_context(self._locks[account])
            return self._move(source, target, amount)

    def _move(self, source: str, target: str, amount: int) -> bool:
        left =""",
)
open("bank.py", "w").write(source)
PYTHON
python3 demo.py
