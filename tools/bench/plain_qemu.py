"""QEMU without Reprise, on the machine of one of its traces."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.figures import run
from bench.rig import Rig

QEMU = "qemu-system-x86_64"

# Those of harness/machine/vm/hardware.h and recorder/probe/link.h.
RAM, DISK, IMAGE = 4, 5, 9

OF_REPRISE = ["-plugin", "-incoming", "-bios", "-chardev", "-mon", "-serial"]
OF_DETERMINISM = ["-icount", "-rtc", "-seed"]


class PlainQemu:
    def __init__(self, rig: Rig) -> None:
        self.folder = rig.folder
        with rig.episode() as episode:
            words = episode.act("cat /proc/cmdline")["stdout"].split()
        self.kernel_options = [word for word in words if not word.startswith("tsc_early")]
        self.machine = rig.output("show", rig.trace)["machine"]
        self.store = rig.store
        self.disk = self.folder / "disk"
        self.disk.write_bytes(b"")
        os.truncate(self.disk, self.machine["disk_bytes"])
        run(
            "/sbin/mke2fs",
            "-qFb4096",
            "-text4",
            "-O^has_journal",
            "-Elazy_itable_init=0",
            self.disk,
        )

    def options_without(self, names: list[str]) -> list[str]:
        snapshot = self.store / "snapshots" / self.machine["snapshot"]
        files = {RAM: snapshot / "ram", DISK: self.disk, IMAGE: self.blob("image")}
        options = list(self.machine["qemu_options"])
        for name in names:
            del options[(place := options.index(name)) : place + 2]
        return [
            re.sub(r"/proc/self/fd/(\d+)", lambda found: str(files[int(found[1])]), option)
            for option in options
        ]

    def blob(self, kind: str) -> Path:
        return self.store / "blobs" / str(self.machine[kind])

    def seconds_to_start_paused(self) -> float:
        """Until its monitor answers."""
        ours, theirs = socket.socketpair()
        monitor = ["-chardev", f"socket,id=m,fd={theirs.fileno()}", "-mon", "m,mode=control"]
        command = [QEMU, *self.options_without(OF_REPRISE), *monitor, "-S"]
        start = time.perf_counter()
        with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()]) as process:
            theirs.close()
            with ours.makefile("rw") as lines:
                lines.readline()
                print(json.dumps({"execute": "qmp_capabilities"}), file=lines, flush=True)
                json.loads(lines.readline())
            elapsed = time.perf_counter() - start
            process.kill()
        return elapsed

    def write_initramfs(self, folder: Path, commands: list[str]) -> Path:
        (folder / "commands").mkdir()
        for number, command in enumerate(commands):
            (folder / "commands" / str(number)).write_text(command + "\n")
        shutil.copy("/bin/busybox", folder)
        shutil.copy(Path(__file__).with_name("plain_init.sh"), folder / "init")
        pack = "find . | busybox cpio -o -H newc"
        archive = subprocess.run(pack, shell=True, cwd=folder, capture_output=True, check=True)
        padding = bytes(-len(archive.stdout) % 4)
        (folder / "all").write_bytes(archive.stdout + padding + self.blob("modules").read_bytes())
        return folder / "all"

    @contextmanager
    def booted(self, commands: list[str], *options: str) -> Iterator[Callable[[str], None]]:
        """Gives the function that runs one of the commands. They go in with the boot, since a
        serial port that QEMU records loses the end of a long line."""
        initramfs = self.write_initramfs(Path(tempfile.mkdtemp(dir=self.folder)), commands)
        qemu = [QEMU, *self.options_without(OF_REPRISE + OF_DETERMINISM), *options]
        qemu += ["-kernel", str(self.blob("kernel")), "-initrd", str(initramfs)]
        qemu += ["-append", " ".join(self.kernel_options), "-serial", "stdio"]
        with subprocess.Popen(qemu, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdin and process.stdout
            keys, screen = process.stdin.fileno(), process.stdout

            def expect_success(of: str) -> None:
                answer = next((line for line in screen if line.startswith(b"status ")), b"none")
                if answer.split() != [b"status", b"0"]:
                    sys.exit(f"benchmark: {of} failed in plain QEMU: {answer!r}")

            def act(command: str) -> None:
                os.write(keys, b"%d\n" % commands.index(command))
                expect_success(command)

            try:
                expect_success("the boot")
                yield act
            finally:
                process.kill()
