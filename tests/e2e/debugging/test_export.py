"""reprise export."""

import json

from model_server import ModelServer, Reply, command, isolate
from tiny_scenario import INSTRUCTION, SOLUTION, tiny_scenario

# From the tables of ATIF v1.8: of each kind of object, the required fields and the optional ones.
FIELDS = {
    "root": (
        {"schema_version": str, "agent": dict, "steps": list},
        {"session_id": str, "final_metrics": dict, "extra": dict},
    ),
    "agent": (
        {"name": str, "version": str},
        {"model_name": str, "tool_definitions": list, "extra": dict},
    ),
    "step": ({"step_id": int, "source": str, "message": str}, {}),
    "agent step": (
        {"step_id": int, "source": str, "message": str},
        {"model_name": str, "reasoning_content": str, "llm_call_count": int}
        | {"tool_calls": list, "observation": dict, "metrics": dict},
    ),
    "call": ({"tool_call_id": str, "function_name": str, "arguments": dict}, {}),
    "result": ({}, {"source_call_id": str, "content": str, "extra": dict}),
    "metrics": (
        {},
        {"prompt_tokens": int, "completion_tokens": int, "cached_tokens": int, "extra": dict},
    ),
    "totals": (
        {},
        {"total_prompt_tokens": int, "total_completion_tokens": int, "total_steps": int}
        | {"total_cached_tokens": int, "extra": dict},
    ),
}


def check_fields(kind, value):
    required, optional = FIELDS[kind]
    assert required.keys() <= value.keys()
    for key, field in value.items():
        assert isinstance(field, (required | optional)[key])


def exported(reprise, episode):
    trajectory = json.loads(reprise("export", episode["trace"], "--format", "atif").stdout)
    assert trajectory["schema_version"] == "ATIF-v1.8"
    check_fields("root", trajectory)
    check_fields("agent", trajectory["agent"])
    check_fields("totals", trajectory["final_metrics"])
    assert trajectory["final_metrics"]["total_steps"] == len(trajectory["steps"]) > 0
    for number, step in enumerate(trajectory["steps"], 1):
        assert step["step_id"] == number and step["source"] in ("system", "user", "agent")
        check_fields("agent step" if step["source"] == "agent" else "step", step)
        check_fields("metrics", step.get("metrics", {}))
        if step.get("llm_call_count") == 0:
            assert "metrics" not in step and "reasoning_content" not in step
        results = step.get("observation", {"results": []})["results"]
        for call, result in zip(step.get("tool_calls", []), results, strict=True):
            check_fields("call", call)
            check_fields("result", result)
            assert result["source_call_id"] == call["tool_call_id"]
    return trajectory


def test_each_reply_of_a_model_is_one_atif_step(reprise, tmp_path):
    both = Reply([("exec", {"command": "echo a"}), ("read_file", {"path": "/no"})], "Look.", "Hm.")
    with ModelServer("anthropic", both, command(SOLUTION), Reply(text="Done.")) as server:
        isolate(reprise, "anthropic", server)
        episode = reprise.run("anthropic:small", tiny_scenario(tmp_path))
    trajectory = exported(reprise, episode)
    system, user, look, solve, done = trajectory["steps"]
    assert (system["source"], user["source"], user["message"]) == ("system", "user", INSTRUCTION)
    assert (look["message"], look["reasoning_content"]) == ("Look.", "Hm.")
    assert [call["function_name"] for call in look["tool_calls"]] == ["exec", "read_file"]
    assert [result["content"] for result in look["observation"]["results"]] == server.results()[:2]
    assert solve["tool_calls"][0]["arguments"] == {"command": SOLUTION}
    assert done["message"] == "Done." and "tool_calls" not in done
    for step in (look, solve, done):
        assert step["metrics"] == {
            "prompt_tokens": 100,
            "completion_tokens": 10,
            "cached_tokens": 80,
            "extra": {"cache_creation_input_tokens": 15},
        }
    assert trajectory["final_metrics"]["total_prompt_tokens"] == 300
    assert trajectory["final_metrics"]["total_cached_tokens"] == 240
    assert (trajectory["agent"]["model_name"], trajectory["extra"]["reward"]) == ("small", 1)
    assert trajectory["extra"]["verifier"] == episode["verifier"]


def test_a_script_exports_with_its_bytes_and_no_file_is_overwritten(reprise):
    action = {"command": "cat; exit 4", "stdin_base64": "/w==", "env": {"A": "b"}, "timeout_sec": 9}
    episode = reprise.record(action, "true")
    trajectory = exported(reprise, episode)
    _, first, second = trajectory["steps"]
    assert (first["tool_calls"][0]["arguments"], second["llm_call_count"]) == (action, 0)
    facts = first["observation"]["results"][0]["extra"]
    assert (facts["exit_code"], facts["stdout_base64"]) == (4, "/w==")
    assert facts["state_digest"] == episode["steps"][0]["state_digest"]

    output = reprise.new_path(".json")
    output.write_text("mine")
    export = ("export", episode["trace"], "--format", "atif", "-o")
    assert "--force" in reprise(*export, output, status=2).stderr
    assert output.read_text() == "mine"
    assert "the trace itself" in reprise(*export, episode["trace"], "--force", status=2).stderr
    assert reprise.json(*export, output, "--force")["output"] == str(output)
    assert json.loads(output.read_text()) == trajectory


def test_other_formats_are_refused_by_name(reprise):
    assert "--format svg" in reprise("export", "a.trace", "--format", "svg", status=2).stderr
