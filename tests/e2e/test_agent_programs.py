"""The agent exec:, and the model endpoint that it can be given."""

import json
import os
import shlex
import sys
import textwrap
import threading

import pytest
from driver import ROOT
from model_server import KEY, OUTAGES, Late, ModelServer, Raw, Reply, command, error, isolate
from tiny_scenario import INSTRUCTION, SOLUTION, tiny_scenario

EXAMPLE = "exec:" + shlex.join([sys.executable, str(ROOT / "tools/examples/agent.py"), "small"])

PREAMBLE = """
import json, os, sys, urllib.error, urllib.request
def send(**line): print(json.dumps(line), flush=True)
def receive(): return json.loads(sys.stdin.readline())
def keep(value): json.dump(value, open("kept.json", "w"))
def post(url, key, body):
    headers = {"x-api-key": key, "content-type": "application/json", "accept-encoding": "gzip"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    try:
        return urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        return error
"""


def program(reprise, source):
    path = reprise.new_path(".py")
    path.write_text(PREAMBLE + textwrap.dedent(source))
    return "exec:" + shlex.join([sys.executable, str(path)])


def kept(reprise):
    return json.loads((reprise.folder / "kept.json").read_text())


def tokens(reprise, episode):
    calls = reprise.sql(episode, "SELECT step, input_tokens, output_tokens FROM model_calls")
    return [tuple(call.values()) for call in calls]


def test_a_program_is_told_the_task_each_step_and_the_end(reprise, tmp_path):
    agent = program(
        reprise,
        f"""
        start = receive()
        send(type="message", role="reasoning", text="Easy.")
        send(type="usage", model="own", input_tokens=7, output_tokens=2)
        send(type="call", name="exec", arguments="{{")
        rejected = receive()
        send(command="{SOLUTION}; printf '\\\\xff'")
        step = receive()
        send(type="stop")
        keep([start, rejected, step, receive()])
        """,
    )
    episode = reprise.run(agent, tiny_scenario(tmp_path))
    start, rejected, step, end = kept(reprise)
    assert (start["type"], start["version"], start["instruction"]) == ("start", 1, INSTRUCTION)
    assert rejected["type"] == "rejected" and "not JSON" in rejected["text"]
    assert step == episode["steps"][0] | {"type": "step", "text": "\ufffd\n[exit code 0]"}
    assert step["stdout_base64"] == "/w=="
    assert end == {"type": "end", "end_reason": "finished"}
    assert episode["outcome"] == "passed"
    assert reprise.sql(episode, "SELECT text FROM messages WHERE role = 'reasoning'") == [
        {"text": "Easy."}
    ]
    assert tokens(reprise, episode) == [(1, 7, 2)]


SOLVE = "echo " + shlex.quote(json.dumps({"command": SOLUTION}))


@pytest.mark.parametrize(
    ("then", "reason", "cause"),
    [
        ("sleep 9999 & exit 7", "agent_crashed", "exited with status 7"),
        (
            "echo; echo Loading...; sleep 9999",
            "agent_protocol_error",
            "line 3 of its output: not JSON",
        ),
        ("""printf '{"comand": ""}'""", "agent_protocol_error", 'exec has no key "comand"'),
    ],
)
def test_a_crash_or_garbage_ends_the_episode_which_is_verified(
    reprise, tmp_path, then, reason, cause
):
    episode = reprise.run(f"exec:{SOLVE}; {then}", tiny_scenario(tmp_path))
    assert (episode["outcome"], episode["end_reason"]) == ("passed", reason)
    assert cause in reprise.sql(episode, "SELECT text FROM messages")[-1]["text"]


def test_a_program_that_reads_nothing_blocks_nothing(reprise):
    lines = [{"command": "head -c 300000 /dev/zero"}, {"command": "echo next"}, {"type": "stop"}]
    episode = reprise.run(f"exec:printf '%s\\n' {shlex.join(map(json.dumps, lines))}; sleep 9999")
    assert (episode["end_reason"], episode["steps"][1]["stdout"]) == ("finished", "next\n")


def test_the_deadline_ends_a_wait_for_the_program(reprise):
    assert reprise.run("exec:sleep 9999", "--agent-timeout", 0.5)["end_reason"] == "agent_timeout"


def test_a_missing_program_is_bad_input(reprise):
    run = reprise("run", "--agent", "exec:no-such-agent -x", "-o", reprise.new_path(), status=2)
    assert "no-such-agent is not a program" in run.stderr


def test_a_program_that_fails_before_it_writes_is_not_scored(reprise, tmp_path):
    episode = reprise.run(f"exec:{sys.executable} nosuch.py", tiny_scenario(tmp_path), status=3)
    assert (episode["outcome"], episode["reward"]) == ("harness_error", None)
    assert "status 2 before it wrote a line" in episode["error"]


def test_the_example_solves_a_task_through_the_endpoint(reprise, tmp_path):
    answers = [error(500, "api_error", "Oops"), command(SOLUTION), Reply(text="Done.")]
    with ModelServer("openai", *answers) as server:
        isolate(reprise, "openai", server)
        episode = reprise.run(EXAMPLE, tiny_scenario(tmp_path), "--agent-option", "endpoint=openai")
    assert (episode["outcome"], episode["end_reason"]) == ("passed", "finished")
    assert {headers["authorization"] for headers in server.headers} == {"Bearer " + KEY}
    assert tokens(reprise, episode) == [(1, 0, 0), (1, 100, 10), (2, 100, 10)]
    reprise.assert_replays(episode)


def test_an_outage_behind_the_endpoint_is_not_the_programs_failure(reprise):
    with ModelServer("openai", error(503, "api_error", "Down")) as server:
        isolate(reprise, "openai", server)
        options = ("--agent-option=endpoint=openai", "--agent-option=retries=0")
        assert reprise.run(EXAMPLE, *options, status=3)["outcome"] == "harness_error"


@pytest.mark.parametrize(
    ("answer", "options", "status", "reason"),
    [
        *((*outage, 3, "harness_error") for outage in OUTAGES),
        (Late(1.5, command("true")), ("--agent-timeout=1",), 0, "agent_timeout"),
    ],
)
def test_only_a_real_answer_uses_up_the_programs_time(reprise, answer, options, status, reason):
    with ModelServer("openai", answer) as server:
        isolate(reprise, "openai", server)
        episode = reprise.run(EXAMPLE, "--agent-option=endpoint=openai", *options, status=status)
    assert episode["end_reason"] == reason


def test_the_endpoint_keeps_the_token_budget(reprise):
    with ModelServer("openai", *[Reply([("run", {})])] * 9) as server:
        isolate(reprise, "openai", server)
        episode = reprise.run(EXAMPLE, "--agent-option=endpoint=openai", "--max-tokens", 200)
    assert (episode["end_reason"], len(server.requests)) == ("max_tokens", 2)


def event(**data):
    return f"data: {json.dumps(data)}\n\n"


STREAMS = {
    "openai": (
        "/chat/completions",
        event(choices=[{"delta": {"content": f"a {KEY}"}}]),
        event(choices=[], usage={"prompt_tokens": 30, "completion_tokens": 4}) + "data: [DONE]\n\n",
    ),
    "anthropic": (
        "/v1/messages",
        event(type="message_start", message={"id": f"a {KEY}", "usage": {"input_tokens": 30}}),
        event(type="message_delta", usage={"output_tokens": 4}) + event(type="message_stop"),
    ),
}


@pytest.mark.parametrize("api", STREAMS)
def test_the_endpoint_streams_and_guards_the_key(reprise, api):
    path, first, rest = STREAMS[api]
    agent = program(
        reprise,
        f"""
        base, key = os.environ["{api.upper()}_BASE_URL"], os.environ["{api.upper()}_API_KEY"]
        body = dict(model="m", max_tokens=9, stream=True, messages=[])
        body["messages"].append(dict(role="user", content=[dict(type="text", text="hi")]))
        refused = [post(base + "{path}", "guess", body).status]
        refused.append(post(base + "/files", key, body).status)
        stream = post(base + "{path}", key, body)
        first = stream.readline().decode()
        open("first_line", "w").close()
        keep([refused, first, stream.read().decode(), "{KEY}" in str(os.environ)])
        """,
    )
    # The server holds back the rest of the stream until the program has had its first line.
    go_on = threading.Event()
    fifo = reprise.folder / "first_line"
    os.mkfifo(fifo)
    threading.Thread(target=lambda: (fifo.read_text(), go_on.set()), daemon=True).start()
    with ModelServer(api, Raw(200, [first, go_on, rest])) as server:
        isolate(reprise, api, server)
        episode = reprise.run(agent, "--agent-option", f"endpoint={api}")

    refused, first_seen, rest_seen, had_the_key = kept(reprise)
    assert (refused, len(server.requests)) == ([401, 404], 1)
    assert first_seen == first.replace(KEY, "[redacted]")[:-1]
    assert not had_the_key
    assert tokens(reprise, episode) == [(1, 30, 4)]
    if api == "openai":
        assert server.requests[0]["stream_options"] == {"include_usage": True}
        assert rest_seen.strip() == "data: [DONE]"
    else:
        assert rest_seen == "\n" + rest


@pytest.mark.parametrize(
    "broken",
    [
        Raw(200, [event(type="error", error={"type": "overloaded_error"})]),
        Raw(200, [event(choices=[])], {"content-length": "9999"}),
    ],
)
def test_a_program_that_dies_of_a_broken_stream_is_not_scored(reprise, broken):
    with ModelServer("openai", broken) as server:
        isolate(reprise, "openai", server)
        episode = reprise.run(EXAMPLE, "--agent-option=endpoint=openai", status=3)
    assert episode["outcome"] == "harness_error"
