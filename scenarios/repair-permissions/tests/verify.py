"""Asks the kernel what each user can do, so that any owners and modes with that effect pass."""

import grp
import os
import pwd
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SITE, ORIGINAL = Path("/srv/site"), Path("/tests/site")
EDITORS = grp.getgrnam("editors")
NAMES = [Path(), *(path.relative_to(ORIGINAL) for path in ORIGINAL.rglob("*"))]


@contextmanager
def acting_as(user: str) -> Iterator[None]:
    account = pwd.getpwnam(user)
    os.initgroups(user, account.pw_gid)
    os.setresgid(account.pw_gid, account.pw_gid, 0)
    os.setresuid(account.pw_uid, account.pw_uid, 0)
    yield
    os.setresuid(0, 0, 0)


def check_access(user: str, name: Path, is_folder: bool) -> None:
    path = SITE / name
    area = name.parts[0] if name.parts else ""
    editor = user in EDITORS.gr_mem

    def expect(verb: str, can: bool, should: bool) -> None:
        assert can == should, f"{user} {'can' if can else 'cannot'} {verb} {path}"

    # Its owner can change a file whatever its mode.
    owns = os.access(path, os.F_OK) and path.stat().st_uid == os.getuid()
    writes = os.access(path, os.W_OK)
    expect("change", writes or (owns and not editor), area == "pages" and editor)
    assert area == "pages" or not owns, f"{user} owns {path}"
    if area == "pages" or (area == "secrets" and not is_folder):
        expect("read", os.access(path, os.R_OK), area == "pages" or user == "web")
    if not is_folder:
        expect("run", os.access(path, os.R_OK | os.X_OK), area == "bin" and editor)
    elif writes:
        with tempfile.NamedTemporaryFile(dir=path) as added:
            assert os.stat(added.name).st_gid == EDITORS.gr_gid, f"{path} gives the wrong group"


assert sorted(EDITORS.gr_mem) == ["reviewer", "writer"], "the group editors was changed"
for name in NAMES:
    is_folder = (ORIGINAL / name).is_dir()
    if not is_folder:
        assert (SITE / name).is_file(), f"{name} is gone"
        assert (SITE / name).read_bytes() == (ORIGINAL / name).read_bytes(), f"{name} was changed"
        runs = os.access(SITE / name, os.X_OK)
        assert name.parts[0] == "bin" or not runs, f"{name} is executable"
    for user in ("writer", "reviewer", "web", "visitor"):
        with acting_as(user):
            check_access(user, name, is_folder)
print("each user can do just what they should")
