"""A commit's name fixes its content and its history, so the branches are compared by name."""

import subprocess

BRANCHES = {
    "main": "2c937c3f809fcbcb032b04b46ca74625f44d384e",
    "rate-limit": "bf044e971f1f9f698557d2e65c8c4a7f793d6cfb",
}


def git(*arguments: str) -> str:
    command = ["git", "-c", "safe.directory=/app", "--no-replace-objects", *arguments]
    return subprocess.check_output(command, text=True, user="nobody", env={}, timeout=20).strip()


for branch, commit in BRANCHES.items():
    found = git("rev-parse", "--verify", f"refs/heads/{branch}")
    assert found == commit, f"{branch} is at {found}"
git("fsck", "--no-dangling")
print("both branches are as they were, with all their objects")
