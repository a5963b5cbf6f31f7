"""Reads and changes a trace's records, and mends its chain, as docs/trace-format.md says."""

import functools
import hashlib
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path


def zstd(data, *options):
    return subprocess.run(
        ["zstd", "-qc", *options], input=data, capture_output=True, check=True
    ).stdout


@functools.cache
def record_in(frame):
    """Many forgeries start from one recording, whose frames are then opened only once."""
    return zstd(frame, "-d")


def all_bytes_of(trace):
    """The file itself, and every record without its compression."""
    with closing(sqlite3.connect(trace)) as database:
        frames = b"".join(data for (data,) in database.execute("SELECT data FROM records"))
    records = subprocess.run(["zstd", "-d"], input=frames, capture_output=True, check=True).stdout
    return Path(trace).read_bytes() + records


def execute(trace, script):
    with closing(sqlite3.connect(trace)) as database:
        database.executescript(script)


def replace_in_records(trace, kinds, old, new):
    """Replaces bytes by as many others in the records of these kinds."""
    assert len(old) == len(new)
    replaced = 0
    chain = bytes(32)
    with closing(sqlite3.connect(trace)) as database, database:
        rows = database.execute("SELECT id, step, kind, data FROM records ORDER BY id").fetchall()
        for number, step, kind, frame in rows:
            record = record_in(frame)
            if kind in kinds and old in record:
                replaced += 1
                record = record.replace(old, new)
                packed = zstd(record, f"--stream-size={len(record)}")
                database.execute("UPDATE records SET data = ? WHERE id = ?", (packed, number))
            chain = hashlib.sha256(chain + f"{step} {kind}\n".encode() + record).digest()
            database.execute("UPDATE records SET chain = ? WHERE id = ?", (chain, number))
    assert replaced > 0
