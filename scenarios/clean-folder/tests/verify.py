"""Compares the folder with the list that it was made from."""

import os

from layout import IN_USE, KEPT, LINKS, ROOT, STALE

for name in KEPT:
    assert (ROOT / name).is_file(), f"{name!r} is gone"
    assert (ROOT / name).read_text() == name, f"{name!r} was changed"
for name, target in LINKS.items():
    assert os.readlink(ROOT / name) == target, f"the link {name!r} was changed"
for name in STALE:
    assert (ROOT / name).parent.is_dir(), f"the folder of {name!r} is gone"
assert (ROOT / "IN-USE").read_text().splitlines() == IN_USE, "IN-USE was changed"

# Looking at what is there also finds a stale file that was only renamed.
found = {str(path.relative_to(ROOT)) for path in ROOT.rglob("*") if not path.is_dir()}
extra = found - {*KEPT, *LINKS, "IN-USE"}
assert not extra, f"still there: {sorted(extra)}"
print(f"{len(STALE)} stale files are gone, and all else is as it was")
