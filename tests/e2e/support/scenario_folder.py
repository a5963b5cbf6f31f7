"""Writes small scenarios on the base image."""

PASS = "echo 1 >/logs/verifier/reward.txt"


def write_scenario(reprise, settings="", verifier=PASS, files=None):
    """`settings` is TOML with dotted keys, and `files` maps more paths to their text."""
    folder = reprise.new_path(suffix="")
    standard = {
        "task.toml": f'environment.docker_image = "reprise/base"\n{settings}\n',
        "instruction.md": "Do as the test says.\n",
        "tests/test.sh": f"#!/bin/bash\n{verifier}\n",
    }
    for name, text in (standard | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def outputs(episode):
    return [step["stdout"] for step in episode["steps"]]


def findings(episode):
    return {finding["rule"]: finding["message"] for finding in episode["findings"]}
