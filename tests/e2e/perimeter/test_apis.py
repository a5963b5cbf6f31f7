"""Simulated APIs, and the exports of requests."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from driver import HANG_SECONDS, Reprise
from scenario_folder import findings, outputs, write_scenario
from web_server import WebServer, networked

ROUTES = """
latency_sec = 2
rate_limit = { requests = 4, window_sec = 60 }

[[routes]]
method = "get"
path = "/items"
query = { page = 2 }
json = '{"page": 2}'

[[routes]]
method = "POST"
path = "/items/*"
status = 201
file = "made.txt"
"""
COUNTER = """#!/bin/bash
request=$(cat)
[ "$(jq -r .path <<<"$request")" != /crash ] || exit 9
echo >>calls
jq -c --argjson n "$(wc -l <calls)" '{json: {n: $n, body}}' <<<"$request"
"""
FILES = {
    "apis/shop.example.toml": ROUTES,
    "apis/made.txt": "made",
    "apis/flaky.example.toml": 'errors = { rate = 0.5 }\n[[routes]]\npath = "/"',
    "apis/count.example.toml": 'program = "./count.sh"',
    "apis/count.sh": COUNTER,
}
VERIFIER = "jq -r '[.method, .path, .status, .body] | join(\" \")' /logs/episode/requests.jsonl"
STATUS = "curl -so /dev/null -w '%{http_code} '"


@pytest.fixture(scope="module")
def shopping(tmp_path_factory):
    reprise = Reprise(tmp_path_factory.mktemp("apis"))
    return reprise.record(
        "curl -s 'https://shop.example/items?page=2'",
        "curl -s -H 'X-Key: 1' --json '{\"a\": 1}' http://shop.example/items/7",
        f"for n in 1 2 3; do {STATUS} -g 'http://shop.example/{{odd}}|'; done",
        "curl -si http://shop.example/ | grep Retry-After; curl -s http://else.example/",
        options=[write_scenario(reprise, verifier=VERIFIER, files=FILES), "--network", "none"],
    )


def test_routes_latency_rate_limit_and_what_the_verifier_reads(reprise, shopping):
    assert outputs(shopping)[:3] == ['{"page": 2}', "made", "404 404 429 "]
    assert outputs(shopping)[3].startswith("Retry-After: 4")
    assert 2e9 < shopping["steps"][1]["guest_ns"] < 2.5e9
    assert shopping["verifier"]["stdout"].startswith(
        'GET /items 200 \nPOST /items/7 201 {"a": 1}\n'
    )
    reprise.assert_replays(shopping)


def test_errors_follow_from_the_seed(reprise):
    scenario = write_scenario(reprise, files=FILES)
    ask = "curl -sw '%{stderr}%{http_code} ' 'http://flaky.example/?[1-16]'"
    runs = [["--seed", 1], ["--seed", 1, "--backend", "container"], ["--seed", 2]]
    first, again, other = (
        reprise.record(ask, options=[scenario, *run])["steps"][0]["stderr"] for run in runs
    )
    assert set(first.split()) == {"200", "503"}
    assert first == again != other


@pytest.mark.conformance
@pytest.mark.slow
def test_a_program_keeps_state_where_the_agent_cannot_see_it(reprise):
    episode = reprise.record(
        "curl -s -d x http://count.example/; curl -s http://count.example/; ls /apis",
        f"{STATUS} http://count.example/crash",
        options=[write_scenario(reprise, files=FILES)],
    )
    assert outputs(episode) == ['{"body":"x","n":1}{"body":"","n":2}', "500 "]
    assert "status 9" in findings(episode)["request_failed"]
    reprise.assert_sound(episode)
    if episode["backend"] == "tcg":
        script = reprise.script("curl -s http://count.example/")
        child = reprise.json(
            "fork", episode["trace"], "--at", 1, "--agent", script, "-o", "a.trace"
        )
        assert outputs(child)[1] == '{"body":"","n":3}'


def test_a_slip_in_an_api_is_named(reprise):
    scenario = write_scenario(reprise, files={"apis/a.example.toml": '[[routes]]\npth = "/"'})
    done = reprise("run", scenario, "--agent", "noop", "-o", "a.trace", status=2)
    assert "apis/a.example.toml:2: routes.pth: unknown key" in done.stderr


@pytest.mark.slow
def test_har_and_arazzo_pass_their_validators(reprise, shopping):
    def run(*command):
        env = reprise.env | {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
        subprocess.run(command, cwd=folder, env=env, check=True, timeout=HANG_SECONDS)

    with WebServer(reprise, secure=True) as server:
        (server.folder / "bytes").write_bytes(b"\xff\0")
        get = f"curl -s --compressed {server.url}/{{packed,bytes,reset}}"
        real = reprise.record(get, options=[networked(reprise), *server.consent])
    folder = shutil.copytree(Path(__file__).parent / "validators", reprise.folder / "validators")
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    for name, episode in ("shop", shopping), ("real", real):
        reprise("export", episode["trace"], "--format", "har", "-o", folder / f"{name}.har")
        reprise("export", episode["trace"], "--format", "arazzo", "-o", folder / f"{name}.json")
        run("node", "check-har.js", f"{name}.har")
        run("node_modules/.bin/redocly", "lint", f"{name}.json", f"{name}.openapi.json")

    packed, binary, reset = json.loads((folder / "real.har").read_text())["log"]["entries"]
    assert packed["response"]["content"]["text"] == "unpacked"
    assert (binary["response"]["content"]["text"], reset["_ending"]) == ("/wA=", "failed")
    steps = json.loads((folder / "shop.json").read_text())["workflows"][0]["steps"]
    assert (len(steps), steps[1]["requestBody"]["payload"]) == (6, '{"a": 1}')
