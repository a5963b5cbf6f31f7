"""Tiny episodes whose reward is whatever the agent writes to /tmp/reward."""

import json

VERIFIER = "#!/bin/sh\n(cat /tmp/reward || echo 0) >/logs/verifier/reward.txt\n"


def make_task(folder, name, instruction="Write a reward."):
    (folder / "tests").mkdir(parents=True)
    (folder / "tests" / "test.sh").write_text(VERIFIER)
    (folder / "instruction.md").write_text(instruction)
    (folder / "task.toml").write_text(
        f'[task]\nname = {json.dumps(name)}\n[environment]\ndocker_image = "reprise/base"\n'
    )
    return folder


def scripted(reprise, *commands):
    """Always the same agent by its name, as a model is whatever it does."""
    lines = (json.dumps({"command": command}) + "\n" for command in commands)
    (reprise.folder / "agent.jsonl").write_text("".join(lines))
    return "script:agent.jsonl"


def record(reprise, trace, task, agent, *options):
    (reprise.folder / trace).parent.mkdir(exist_ok=True)
    reprise("run", task, "--agent", agent, "-o", trace, *options)
