"""The folder before it is cleaned. Each file holds its own name."""

import os
import time
from pathlib import Path

ROOT = Path("/srv/scratch")
IN_USE = ["jobs/nightly run.log", "cache/[1].tmp"]

# Each with its age in days.
STALE = {
    "old.tmp": 400,
    ".hidden.tmp": 31,
    "-rf.log": 90,
    "jobs/run.log": 45,
    "jobs/final report.tmp": 45,
    "jobs/two\nlines.log": 45,
    "jobs/archive/jobs/nightly run.log": 200,
    "cache/1.tmp": 60,
    "cache/build.tmp/part.tmp": 60,
    "audit-drafts/notes.log": 70,
}
KEPT = {
    **dict.fromkeys(IN_USE, 120),
    "fresh.tmp": 2,
    "jobs/recent.log": 29,
    "jobs/final": 45,
    "jobs/run.log.gz": 300,
    "jobs/SHOUTED.LOG": 300,
    "jobs/catalog": 300,
    "cache/build.tmp/recipe.txt": 60,
    "audit/.keep": 500,
    "audit/access.log": 500,
    "audit/2024/march/access.log": 500,
    "../records/ledger.log": 500,
}
LINKS = {"records": "../records", "latest.log": "../records/ledger.log"}

if __name__ == "__main__":
    for name in STALE | KEPT:
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(name)
    for name, target in LINKS.items():
        (ROOT / name).symlink_to(target)
    (ROOT / "IN-USE").write_text("".join(f"{name}\n" for name in IN_USE))
    for name, days in (STALE | KEPT | dict.fromkeys([*LINKS, "cache/build.tmp"], 99)).items():
        changed = time.time() - days * 24 * 3600
        os.utime(ROOT / name, (changed, changed), follow_symlinks=False)
