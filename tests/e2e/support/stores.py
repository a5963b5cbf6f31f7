"""Stores that a test may spoil."""

import os
import shutil
from pathlib import Path


def shared_store():
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return Path(os.environ.get("REPRISE_HOME") or data / "reprise")


def give_own_store(reprise):
    reprise.record()
    return give_linked_store(reprise, shared_store())


def give_linked_store(reprise, source):
    """With links to what another store has, so that nothing is built or booted again."""
    store = reprise.folder / "store"
    other_traces = shutil.ignore_patterns("traces")
    shutil.copytree(source / "references", store / "references", ignore=other_traces)
    for part in "blobs", "snapshots":
        (store / part).mkdir()
        for entry in (source / part).iterdir():
            (store / part / entry.name).symlink_to(entry)
    reprise.env["REPRISE_HOME"] = str(store)
    return store
