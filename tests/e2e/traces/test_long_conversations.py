"""A trace stores only what is new in each request to a model."""

import json
import random
from pathlib import Path

import pytest
from forgery import records_of
from model_server import ModelServer, Reply, command, isolate


@pytest.mark.slow
def test_a_trace_grows_in_step_with_the_conversation(reprise):
    chance = random.Random(1)

    def record(turns):
        answers = [command(f"echo {chance.randbytes(400).hex()}") for _ in range(turns)]
        with ModelServer("anthropic", *answers, Reply(text="Done.")) as server:
            isolate(reprise, "anthropic", server)
            options = ("--backend", "container", "--gap", 0, "--max-steps", 1000)
            episode = reprise.run("anthropic:small", *options)
        assert len(episode["steps"]) == turns
        return Path(episode["trace"])

    short, long = record(30), record(300)
    assert long.stat().st_size <= 12 * short.stat().st_size
    reprise("verify", long)

    # zstd's own program opens the last call, and finds the whole conversation in it.
    *_, last = (record for _, _, kind, _, record in records_of(short) if kind == "model_call")
    outputs = [step["stdout"] for step in reprise.json("show", short)["steps"]]
    assert all(json.dumps(output)[1:-1].encode() in last for output in outputs)
