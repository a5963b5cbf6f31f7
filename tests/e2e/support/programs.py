"""The small C programs of tests/programs, built on the host, where gcc is ten times quicker."""

import base64
import functools
import subprocess
import tempfile
from pathlib import Path

from driver import ROOT

FREESTANDING_32 = ["-m32", "-nostdlib", "-ffreestanding", "-fno-pie", "-fno-stack-protector"]

# Sleeps for ever, and holds the lock of the pipe that is its output.
LOCK_OUTPUT = (
    "python3 -c 'import os, socket; a, b = socket.socketpair(); os.splice(a.fileno(), 1, 9)'"
)


@functools.cache
def build(name):
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "program"
        source = ROOT / "tests" / "programs" / f"{name}.c"
        flags = FREESTANDING_32 if name.endswith("32") else ["-pthread"]
        strict = [] if name.startswith("syscalls/") else ["-Wall", "-Wextra", "-Werror"]
        command = ["gcc", "-O1", "-static", "-s", *flags, *strict, source, "-o", binary]
        subprocess.run(command, check=True)
        return base64.b64encode(binary.read_bytes()).decode()


def install(name, path=None):
    """The actions that put tests/programs/NAME.c into the guest, by default as the command NAME."""
    path = path or f"/usr/local/bin/{Path(name).name}"
    return [{"command": f"cat > {path} && chmod +x {path}", "stdin_base64": build(name)}]
