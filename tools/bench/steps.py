"""What a step costs by its kind, by who asks for it, and by the files that the episode has."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator

from bench.figures import Figure, median, ratios, run, seconds
from bench.rig import Action, Episode, Rig

STEPS = 20
FILES = 50_000

TRUE = {"command": "true"}
TYPED_TRUE = {"tool": "send_keys", "keys": "true\r", "wait_sec": 0.1}


def scripted_step_seconds(rig: Rig, action: Action) -> float:
    one, more = (seconds(run, *rig.recording(rig.script([action] * n))) for n in (1, 1 + STEPS))
    return (more - one) / STEPS


def served_step_seconds(rig: Rig, fast_rollback: bool) -> float:
    pipe = subprocess.PIPE
    with subprocess.Popen([rig.reprise, "serve"], stdin=pipe, stdout=pipe, text=True) as server:

        def call(method: str, **parameters: object) -> None:
            assert server.stdin and server.stdout
            parameters["episode"] = "one"
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = next(message for message in map(json.loads, server.stdout) if "id" in message)
            if "error" in answer:
                sys.exit(f"benchmark: {method} failed: {answer}")

        call("open", trace=str(rig.trace), force=True, fast_rollback=fast_rollback)
        _, *later = (seconds(lambda: call("exec", **TRUE)) for _ in range(1 + STEPS))
        call("seal")
    return statistics.mean(later)


def steps(rig: Rig) -> Iterator[Figure]:
    rounds = [
        (
            scripted_step_seconds(rig, TRUE),
            scripted_step_seconds(rig, TYPED_TRUE),
            served_step_seconds(rig, fast_rollback=False),
            served_step_seconds(rig, fast_rollback=True),
        )
        for _ in rig.runs
    ]
    scripted, typed, served, with_rollback = zip(*rounds, strict=True)
    yield median("a script's step, `true`", "ms", [1000 * one for one in scripted])
    yield median("`send_keys` of `true` against that", "times", ratios(typed, scripted))
    yield median("a step through `serve` against that", "times", ratios(served, scripted))
    yield median("the same with `fast_rollback`", "times", ratios(with_rollback, scripted))


def files(rig: Rig) -> Iterator[Figure]:
    def write_seconds(episode: Episode) -> float:
        """Each makes a file beside all the others."""
        return statistics.median(seconds(episode.act, "rm -f new; printf x >new") for _ in range(5))

    # A container's gap is a real second, which would hide the rest.
    for backend, gap, target in ("tcg", 1, 1.5), ("container", 0, None):
        options = f"--backend={backend}", f"--gap={gap}"
        with (
            rig.beside(f"{backend}-none").episode(*options) as none,
            rig.beside(f"{backend}-many").episode(*options) as many,
        ):
            for first in range(0, FILES, 10_000):
                many.act(f"seq {first} {first + 9_999} | xargs touch")
            costs = [write_seconds(many) / write_seconds(none) for _ in rig.runs]
        measure = f"a one-byte write after {FILES:,} files against none: {backend}"
        yield median(measure, "times", costs, at_most=target)
