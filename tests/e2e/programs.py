"""The small C programs of tests/programs, built on the host, where gcc is ten times quicker."""

import base64
import subprocess
import tempfile
from pathlib import Path

from driver import ROOT


def install(name):
    """The actions that put tests/programs/NAME.c into the guest as the command NAME."""
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "program"
        source = ROOT / "tests" / "programs" / f"{name}.c"
        flags = ["-O1", "-static", "-s", "-pthread", "-Wall", "-Wextra", "-Werror"]
        subprocess.run(["gcc", *flags, source, "-o", binary], check=True)
        content = base64.b64encode(binary.read_bytes()).decode()
    path = f"/usr/local/bin/{Path(name).name}"
    return [{"command": f"cat > {path} && chmod +x {path}", "stdin_base64": content}]
