"""Competition for the host's cores."""

import os
import subprocess
import sys
from contextlib import contextmanager

SPIN_WHILE_PARENT_LIVES = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


@contextmanager
def loaded_host():
    command = [sys.executable, "-c", SPIN_WHILE_PARENT_LIVES]
    spinners = [subprocess.Popen(command) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
