"""Writes policies, and reads what they did."""

import json


def rule(on, effect, name="guard", **conditions):
    keys = {"name": name, "on": on, "effect": effect} | conditions
    return "[[rules]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def policy(reprise, *rules):
    path = reprise.new_path(".toml")
    path.write_text("".join(rules))
    return ["--policy", path]


def effects(episode):
    return [
        (f["step"], f["rule"], f["effect"]) for f in episode["findings"] if f["effect"] != "note"
    ]
