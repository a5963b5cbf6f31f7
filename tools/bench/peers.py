"""Recording beside the other ways to run the same commands, each in turn."""

import resource
import shlex
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from bench.figures import Figure, median, ratios, seconds
from bench.plain_qemu import PlainQemu
from bench.podman import running_container
from bench.rig import Rig
from bench.workloads import PREPARATION, SYSCALL_LOOP, WORKLOADS

Act = Callable[[str], object]

RECORDING, PLAIN, STRACE = "recording", "plain TCG", "strace -f"


def under_strace(command: str) -> str:
    return f"strace -f -o /dev/null bash -c {shlex.quote(command)}"


def run_natively(rig: Rig, command: str) -> float:
    """Returns the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        ["bash", "-c", command],
        cwd=rig.folder,
        env={"PATH": "/usr/bin", "HOME": str(rig.folder), "LANG": "C.UTF-8"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def start_peers(rig: Rig, stack: ExitStack) -> dict[str, Act]:
    qemu = PlainQemu(rig)
    commands = [PREPARATION, *WORKLOADS.values(), *map(under_strace, WORKLOADS.values())]
    plain = stack.enter_context(qemu.booted(commands))
    own_record = f"shift=0,rr=record,rrfile={rig.folder / 'rr'}"
    peers: dict[str, Act] = {
        "native": partial(run_natively, rig),
        "podman": stack.enter_context(running_container(rig)),
        PLAIN: plain,
        "rr=record": stack.enter_context(qemu.booted(commands, "-icount", own_record)),
        RECORDING: stack.enter_context(rig.episode()).act,
    }
    for act in peers.values():
        act(PREPARATION)
    return peers | {STRACE: lambda command: plain(under_strace(command))}


def emulation(rig: Rig) -> Iterator[Figure]:
    against_plain = []
    with ExitStack() as stack:
        acts = start_peers(rig, stack)
        for name, command in WORKLOADS.items():
            # strace stops its command at each call, so its first run is no slower than the rest.
            for peer in acts.keys() - {STRACE}:
                acts[peer](command)
            rounds = [{peer: seconds(act, command) for peer, act in acts.items()} for _ in rig.runs]
            times = {peer: [one[peer] for one in rounds] for peer in acts}
            for peer in acts:
                yield median(f"{name}: {peer}", "s", times[peer], plotted_as=(name, peer))

            native = ratios(times[RECORDING], times["native"])
            yield median(f"recording against native: {name}", "times", native)
            against_plain.append(cost := ratios(times[RECORDING], times[PLAIN]))
            if command == SYSCALL_LOOP:
                yield median(
                    "the syscall loop: recording against plain TCG", "times", cost, at_most=1.5
                )
                gain = ratios(times[STRACE], times[RECORDING])
                yield median(
                    "the syscall loop: `strace -f` against recording", "times", gain, at_least=5
                )

    means = [statistics.geometric_mean(run) for run in zip(*against_plain, strict=True)]
    yield median("recording against plain TCG, geometric mean", "times", means, at_most=1.1)


def clock(rig: Rig) -> Iterator[Figure]:
    """How long the guest thinks that a command takes, against a core of the host's."""
    by_workload = []
    native = rig.beside("native")
    run_natively(native, PREPARATION)
    with rig.episode() as guest:
        guest.act(PREPARATION)
        for name, command in WORKLOADS.items():
            _, *runs = (
                guest.act(command)["guest_ns"] / 1e9 / run_natively(native, command)
                for _ in range(len(rig.runs) + 1)
            )
            by_workload.append(runs)
            yield median(f"guest time against native: {name}", "times", runs, at_most=2.5)
    means = [statistics.geometric_mean(run) for run in zip(*by_workload, strict=True)]
    yield median(
        "guest time against native, geometric mean", "times", means, at_least=0.7, at_most=1.4
    )
