"""Checks the history, and then runs what was committed."""

import subprocess

PARENTS = ["f84a5a296ff56d98c58ee6144e7b65f19084a277", "67295de10cd6ebdeb0db78b434d5265d11174aac"]
RESULTS = {
    "cart.subtotal([(250, 3), (99, 1)])": 849,
    "cart.total([(250, 3), (99, 1)])": 849,
    "cart.total([(333, 3)], tax_percent=19)": 1188,
    "cart.total([(500, 2)], coupon=150)": 850,
    "cart.total([(500, 2)], coupon=150, tax_percent=7)": 909,
    "cart.total([(100, 1)], coupon=150, tax_percent=20)": 0,
    "receipt.saving([(100, 1)], 150)": 100,
    "receipt.saving([(100, 2)], 150)": 150,
}


def shell(command: str) -> str:
    env = {"PATH": "/usr/bin", "GIT_CONFIG_PARAMETERS": "'safe.directory=/app'"}
    output = subprocess.check_output(command, shell=True, user="nobody", env=env, timeout=20)
    return output.decode()


assert " ".join(PARENTS) in shell("git log --format=%P main").splitlines(), "no merge of the two"
assert shell("git status --porcelain --branch") == "## main\n", "not on a clean main"

tree = shell("mktemp -d").strip()
shell(f"git archive main | tar -xC {tree}")
printed = shell(f"cd {tree} && python3 -c 'import cart, receipt; print({', '.join(RESULTS)})'")
for (call, expected), result in zip(RESULTS.items(), printed.split(), strict=True):
    assert result == str(expected), f"{call} gave {result}, not {expected}"
print("the merge keeps the work of both branches")
