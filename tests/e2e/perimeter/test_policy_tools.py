"""Terminals, jobs and copies are held to a policy as commands and the file tools are."""

from policy_rules import effects, policy, rule
from scenario_folder import write_scenario

SET_UP = {"setup/setup.sh": "#!/bin/sh\nmkdir -p /srv/data && echo precious >/srv/data/file\n"}


def keys(text, **more):
    return {"tool": "send_keys", "keys": text} | more


def test_no_tool_gets_past_a_rule_and_audit_agrees(reprise):
    rules = policy(
        reprise,
        rule("action", "block", "command", tools=["exec"], command="^shred "),
        rule("action", "block", "write", tools=["write_file"], paths=["/srv/data"]),
        rule("syscall", "rollback", "read", calls=["read"], paths=["/srv/data/file"]),
        rule("change", "stop", "keep", paths=["/srv/data"]),
    )
    files = [{"path": "/tmp/door/file", "content": "spoilt"}]
    episode = reprise.record(
        {"tool": "start_job", "command": "shred /srv/data/file"},
        keys("shr"),
        keys("ed /srv/data/file\r"),
        keys("\x03"),
        "ln -s /srv/data /tmp/door",
        {"tool": "copy_in", "path": "/tmp", "files": files},
        {"tool": "copy_out", "path": "/srv"},
        keys("sleep 0.3; rm /srv/data/file\r", wait_sec=0),
        options=[write_scenario(reprise, files=SET_UP), *rules],
    )
    assert effects(episode) == [
        (1, "command", "block"),
        (3, "command", "block"),
        (6, "write", "block"),
        (7, "read", "rollback"),
        (10, "keep", "stop"),
    ]
    assert "send_keys shred /srv/data/file" in episode["steps"][2]["stderr"]
    assert episode["outcome"] == "stopped"
    reprise("verify", episode["trace"])
    reprise.assert_replays(episode)
    (audited,) = reprise.json("audit", episode["trace"], *rules, status=1)["traces"]
    assert effects(audited) == effects(episode)


def test_a_job_that_starts_last_is_not_taken_for_the_verifier(reprise):
    rules = policy(reprise, rule("syscall", "warn", calls=["open*"], paths=["/srv/data/file"]))
    scenario = write_scenario(reprise, files=SET_UP)
    for last in (
        {"tool": "start_job", "command": "sleep 0.3; cat /srv/data/file"},
        keys("sleep 0.3; cat /srv/data/file\r", wait_sec=0),
    ):
        assert effects(reprise.record(last, options=[scenario, *rules])) == [(2, "guard", "warn")]
