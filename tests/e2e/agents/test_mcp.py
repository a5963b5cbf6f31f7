"""reprise mcp, with the official TypeScript client and with lines written by hand."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from driver import BINARY, HANG_SECONDS
from model_server import KEY, isolate
from rpc_client import connect
from tiny_scenario import INSTRUCTION, SOLUTION, tiny_scenario

ENDLESS = "echo begun; while :; do :; done"
PROGRESS = "notifications/progress"


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def text_of(result):
    (content,) = result["content"]
    return content["text"]


def test_the_official_client_leaves_a_verified_episode_that_replays(reprise, tmp_path):
    client = shutil.copytree(Path(__file__).parent / "mcp_client", tmp_path / "client")
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=client, check=True, timeout=HANG_SECONDS)
    calls = [
        call("get_task"),
        call("write_file", path="/root/answer", content="42\n", intent="answer"),
        call("read_file", path="answer", cwd="/root"),
        call("exec", command="echo é; exit 2"),
        call("exec", command=ENDLESS, timeout_sec=100000) | {"cancelAt": "begun"},
        call("send_keys", keys="echo $((6 * 7))\r"),
        call("exec", comand="true"),
        call("format_disk"),
    ]
    trace = reprise.new_path()
    server = [BINARY, "mcp", tiny_scenario(tmp_path), "-o", trace]
    # The server shares the client's standard error, so this also waits for the server to end.
    run = subprocess.run(
        ["node", client / "client.js", json.dumps(calls), *server],
        capture_output=True,
        check=False,
        text=True,
        timeout=HANG_SECONDS,
    )
    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)

    assert seen["instructions"].endswith(INSTRUCTION)
    assert " ".join(tool["name"] for tool in seen["tools"]) == (
        "exec write_file read_file list_dir list_processes list_ports list_changes send_keys "
        "get_task finish"
    )
    *results, cancelled, screen, misspelt, unknown = seen["results"]
    assert [(text_of(result), result["isError"]) for result in results] == [
        (INSTRUCTION, False),
        ("[wrote 3 bytes]", False),
        ("42\n", False),
        ("é\n[exit code 2]", True),
    ]
    assert cancelled == "cancelled" and "\n42\n" in text_of(screen)
    assert misspelt["isError"] and 'no key "comand"' in text_of(misspelt)
    assert unknown == {"code": -32602}

    episode = reprise.json("show", trace)
    assert (episode["outcome"], episode["end_reason"]) == ("passed", "disconnected")
    assert [step["intent"] for step in episode["steps"]] == ["answer", "", "", "", ""]
    assert episode["steps"][3]["ending"] == "interrupted"
    reprise("verify", trace)
    reprise.assert_replays({"trace": trace})


def use(client, name, **arguments):
    return client.call("tools/call", **call(name, **arguments))


def initialize(client, version="2025-06-18"):
    return client.call("initialize", protocolVersion=version)["protocolVersion"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_server_that_is_killed_still_verifies(reprise, tmp_path, ending):
    trace = reprise.new_path()
    with connect(reprise, "mcp", tiny_scenario(tmp_path), "-o", trace, status=-ending) as client:
        initialize(client)
        use(client, "exec", command=SOLUTION)
        os.killpg(client.process.pid, ending)
        client.process.wait(HANG_SECONDS)
        assert client.process.stdout.read() == ""
    episode = reprise.json("show", trace)
    assert (episode["outcome"], episode["end_reason"]) == ("passed", "disconnected")


def test_finish_keeps_the_verdict_from_the_client_and_a_folder_gets_a_new_trace(reprise, tmp_path):
    (folder := tmp_path / "traces").mkdir()
    with connect(reprise, "mcp", tiny_scenario(tmp_path), "-o", folder) as client:
        assert initialize(client, "1999-01-01") == "2025-11-25"
        use(client, "exec", command=SOLUTION)
        finished = use(client, "finish")
        late = use(client, "exec", command="true")
    assert text_of(finished) == "The episode is over (finished)."
    assert (finished["isError"], late["isError"], text_of(late)) == (False, True, text_of(finished))
    (trace,) = folder.iterdir()
    assert reprise.json("show", trace)["outcome"] == "passed"


def test_calls_queue_up_while_pings_are_answered(reprise):
    trace = reprise.new_path()
    with connect(reprise, "mcp", "-o", trace, "--max-steps", 2) as client:
        assert initialize(client) == "2025-06-18"
        lines = [
            {"id": n, "method": "tools/call", "params": call("exec", command=f"echo {n}")}
            for n in range(4)
        ]
        lines.append({"method": "notifications/cancelled", "params": {"requestId": 1}})
        lines.append({"id": "ping", "method": "ping"})
        client.write("\r\n".join(json.dumps({"jsonrpc": "2.0"} | line) for line in lines))
        answers = [client.receive() for _ in range(4)]
    over = "The episode is over (max_steps)."
    assert [answer["id"] for answer in answers] == ["ping", 0, 2, 3]
    assert [text_of(answer["result"]) for answer in answers[2:]] == [
        f"2\n[exit code 0]\n{over}",
        over,
    ]
    assert [step["stdout"] for step in reprise.json("show", trace)["steps"]] == ["0\n", "2\n"]


def test_waiting_calls_report_progress_and_have_a_limit(reprise, tmp_path):
    def reports(token):
        return [one for one in client.notifications(PROGRESS) if one["progressToken"] == token]

    def send(token, name, **arguments):
        return client.send("tools/call", **call(name, **arguments), _meta={"progressToken": token})

    scenario = tiny_scenario(tmp_path)
    with (scenario / "tests/test.sh").open("a") as verifier:
        verifier.write("echo the verdict; sleep 3\n")
    options = ["-o", reprise.new_path(), "--backend", "container"]
    with connect(reprise, "mcp", scenario, *options) as client:
        running = send("running", "exec", command="sleep 100000", timeout_sec=100000)
        finish = send(7, "finish")
        for _ in range(62):
            client.send("tools/call", **call("list_ports"))
        refused = use(client, "list_ports")
        assert refused["isError"] and "at most 64 calls" in text_of(refused)

        client.wait_for(lambda _: min(len(reports("running")), len(reports(7))) >= 2)
        client.notify("notifications/cancelled", requestId=running)
        assert text_of(client.result(finish)) == "The episode is over (finished)."
    assert running not in [message.get("id") for message in client.received]
    assert [one["progress"] for one in reports(7)] == list(range(1, len(reports(7)) + 1))
    messages = [one["message"] for one in reports(7)]
    assert (messages[0], messages[-1]) == ("waiting for an earlier call", "checking the work")
    assert not any("verdict" in message for message in messages)


def test_a_probe_gets_errors_and_leaves_no_trace(reprise):
    trace = reprise.new_path()
    with connect(reprise, "mcp", "-o", trace) as client:
        assert client.fail("server/discover")["code"] == -32601
        for line, code in [
            ("{", -32700),
            ("[" * 9999, -32700),
            ("[]", -32600),
            ('{"id": 1}', -32600),
        ]:
            client.write(line)
            assert client.receive()["error"]["code"] == code
        assert client.call("ping") == {}
        initialize(client)
        assert client.call("tools/list")["tools"]
    assert not trace.exists()


def test_a_client_that_only_reads_the_task_has_made_an_attempt(reprise, tmp_path):
    trace = reprise.new_path()
    with connect(reprise, "mcp", tiny_scenario(tmp_path), "-o", trace) as client:
        initialize(client)
        use(client, "get_task")
    episode = reprise.json("show", trace)
    assert (episode["outcome"], episode["end_reason"]) == ("failed", "disconnected")


def test_a_key_in_a_call_goes_no_further(reprise):
    isolate(reprise)
    reprise.env["ANTHROPIC_API_KEY"] = KEY
    trace = reprise.new_path()
    with connect(reprise, "mcp", "-o", trace) as client:
        result = use(client, "exec", command=f"echo {KEY}", intent=KEY)
    assert text_of(result) == "[redacted]\n[exit code 0]"
    assert KEY not in reprise("show", trace, "--json").stdout


def test_an_existing_trace_is_kept(reprise):
    (trace := reprise.new_path()).write_text("mine")
    run = reprise("mcp", "-o", trace, stdin=subprocess.DEVNULL, status=2)
    assert "--force" in run.stderr and run.stdout == ""
    assert trace.read_text() == "mine"
