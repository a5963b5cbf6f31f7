"""Suites of the cheapest scenarios, for tests of batches."""

import shutil

from tiny_scenario import SOLUTION, tiny_scenario


def tiny_suite(folder, *names):
    """Makes `folder`/suite, with a scenario that the oracle solves at each of these paths."""
    suite = folder / "suite"
    for name in names:
        task = suite / name
        task.parent.mkdir(parents=True, exist_ok=True)
        tiny_scenario(folder).rename(task)
        (task / "solution").mkdir()
        (task / "solution" / "solve.sh").write_text(f"#!/bin/bash\n{SOLUTION}\n")
    return suite


def ungraded_suite(folder, *names):
    """The same without verifiers, whose episodes cost a step less."""
    suite = tiny_suite(folder, *names)
    for name in names:
        shutil.rmtree(suite / name / "tests")
    return suite


def finished(folder):
    """The finished episodes of a batch, as paths under episodes/."""
    episodes = folder / "episodes"
    traces = episodes.glob("*/*/*.trace")
    return sorted(str(path.relative_to(episodes)) for path in traces if path.stem.isdigit())


def last_digests(reprise, folder):
    return {
        name: reprise.json("show", folder / "episodes" / name)["verifier"]["state_digest"]
        for name in finished(folder)
    }
