"""Runs a program in a pseudo-terminal, with the test as the person at it."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time

from driver import HANG_SECONDS

LEAVE = "\x1d"  # Ctrl-]


class PseudoTerminal:
    def __init__(self, command, folder, env, rows=30, columns=100):
        self.master, self.slave = os.openpty()
        self.resize(rows, columns)
        self.settings = termios.tcgetattr(self.slave)
        self.screen = b""
        self._seen = 0
        # A test run that is a background job ignores SIGQUIT, and the program would inherit that.
        self.process = subprocess.Popen(
            ["env", "--default-signal", "setsid", "--ctty", *map(str, command)],
            cwd=folder,
            env=env,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def _read(self):
        """Whether there is more, or may yet be."""
        running = self.process.poll() is None
        if not select.select([self.master], [], [], 0.1)[0]:
            return running
        self.screen += os.read(self.master, 65536)
        return True

    def expect(self, pattern):
        """Waits for output that follows the last match."""
        deadline = time.monotonic() + HANG_SECONDS
        while not (found := re.compile(pattern.encode()).search(self.screen, self._seen)):
            assert self._read() and time.monotonic() < deadline, (pattern, self.screen[-3000:])
        self._seen = found.end()
        return found

    def ask(self, command):
        """What a command prints, with the shell back at its prompt."""
        self.type(f'echo "<<$({command})>>"\r')
        answer = self.expect(r"<<(?!\$)([^<]*)>>\r\n")[1].decode()
        self.expect(r"[#$] ")
        return answer

    def wait(self):
        """The exit status. Whatever it is, the terminal has to be as it was."""
        deadline = time.monotonic() + HANG_SECONDS
        while self._read():
            assert time.monotonic() < deadline, self.screen[-3000:]
        assert termios.tcgetattr(self.slave) == self.settings
        return self.process.returncode
