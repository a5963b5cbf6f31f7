"""An episode that a test drives step by step, so that it can do things between the steps."""

import json
import os
from contextlib import suppress
from pathlib import Path

from driver import HANG_SECONDS


def process_status(pid):
    """The fields of /proc/PID/stat after the name, or None once the process has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == "Z" else fields


def children_of(pid):
    """Those of all its threads."""
    children = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                children += map(int, (thread / "children").read_text().split())
    return children


class Puppet:
    def __init__(self, reprise, *options, **popen):
        self.trace = reprise.new_path()
        actions, events = reprise.new_path(".fifo"), reprise.new_path(".fifo")
        os.mkfifo(actions)
        os.mkfifo(events)
        agent = f"exec:cat {actions} & exec cat > {events}"
        self.process = reprise.start(
            "run",
            "--json",
            "--agent",
            agent,
            "-o",
            self.trace,
            *reprise.backend_options,
            *options,
            **popen,
        )
        self._events = events.open()
        self._actions = actions.open("w")
        assert json.loads(self._events.readline())["type"] == "start"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._events.close()
        self._actions.close()
        self.process.communicate(timeout=HANG_SECONDS)

    def send(self, action):
        print(
            json.dumps({"command": action} if isinstance(action, str) else action),
            file=self._actions,
            flush=True,
        )

    def act(self, action):
        self.send(action)
        return self.receive()

    def receive(self):
        return json.loads(self._events.readline())

    def result(self, status=0):
        out, err = self.process.communicate(timeout=HANG_SECONDS)
        assert self.process.returncode == status, err
        return json.loads(out)

    def stop(self):
        self.send({"type": "stop"})
        return self.result()

    @property
    def qemu(self):
        children = children_of(self.process.pid)
        (qemu,) = (c for c in children if Path(f"/proc/{c}/comm").read_text().startswith("qemu"))
        return qemu

    def qemu_cpu_ticks(self):
        user, system = process_status(self.qemu)[11:13]
        return int(user) + int(system)
