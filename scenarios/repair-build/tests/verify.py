"""Puts the agent's Makefile into a fresh checkout, changes one file at a time, and builds."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

folder = Path(tempfile.mkdtemp())
shutil.copytree("/tests/checkout", folder, dirs_exist_ok=True)
folder.chmod(0o777)
makefile = subprocess.check_output(["cat", "/app/Makefile"], user="nobody", timeout=5)
(folder / "Makefile").write_bytes(makefile)
os.chdir(folder)
checkout = set(Path().rglob("*"))


def run(*command: str) -> str:
    return subprocess.check_output(command, text=True, user="nobody", timeout=15)


def products() -> dict[str, int]:
    paths = [*Path().rglob("*.o"), *Path().glob("orbit")]
    return {path.name: path.stat().st_mtime_ns for path in paths}


def change(name: str, old: str, new: str, rebuilt: set[str]) -> None:
    before = products()
    time.sleep(1)
    Path(name).write_text(Path(name).read_text().replace(old, new))
    run("make")
    remade = {product for product, _ in products().items() - before.items()}
    assert remade == rebuilt, f"a change to {name} remade {sorted(remade)}"


run("make", "-j4")
assert run("./orbit") == "orbit 1.4: 5829 s\n"
first_build = products()
run("make")
assert products() == first_build, "make does not rest when nothing has changed"

change("planet.h", "3.986e14", "4.283e13", {"period.o", "orbit"})
change("VERSION", "1.4", "2.0", {"main.o", "orbit"})
change("period.h", "planet", "body", {"main.o", "period.o", "orbit"})
assert run("./orbit") == "orbit 2.0: 17781 s\n"

run("make", "clean")
left = {path for path in Path().rglob("*") if path.is_file()}
assert left == checkout, f"make clean is wrong about {sorted(map(str, left ^ checkout))}"
print("the build is right")
