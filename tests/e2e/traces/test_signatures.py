"""--sign and verify --signers, with the real ssh-keygen."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from driver import Reprise
from forgery import execute, replace_in_records
from puppet import Puppet
from tiny_scenario import tiny_scenario


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return path


def public_half(key):
    return Path(f"{key}.pub").read_text()


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return make_key(tmp_path_factory.mktemp("keys") / "key")


@pytest.fixture(scope="module")
def signers(key):
    path = key.with_name("allowed_signers")
    path.write_text(f"lab@example.org {public_half(key)}")
    return path


@pytest.fixture(scope="module")
def signed(key):
    action = {"command": "true", "intent": "be honest"}
    return Reprise(key.parent).record(action, options=["--sign", key])["trace"]


def test_verify_names_the_key_and_the_signer(reprise, signed, key, signers):
    listed = subprocess.run(["ssh-keygen", "-lf", key], capture_output=True, text=True, check=True)
    named = f"ED25519 key {listed.stdout.split()[1]}"
    assert reprise("verify", signed).stdout.endswith(f", signed with the {named}\n")
    (result,) = reprise.json("verify", signed, "--signers", signers)["traces"]
    assert (result["intact"], result["key"], result["signer"]) == (True, named, "lab@example.org")

    # As an editor on Windows saves it.
    windows = reprise.folder / "windows"
    windows.write_text(f"\ufeffa@example.org {public_half(key)}\n# ours\n", newline="\r\n")
    assert "signed by a@example.org with" in reprise("verify", signed, "--signers", windows).stdout
    windows.write_text(f"# ours\na@example.org {public_half(key)}", newline="\r")
    assert "signed by a@example.org with" in reprise("verify", signed, "--signers", windows).stdout
    assert "holds no key" in reprise("verify", signed, "--signers", "/dev/null", status=2).stderr
    pasted = reprise("verify", signed, "--signers", f"{key}.pub", status=2)
    assert "key.pub:1: a signer's name" in pasted.stderr


def test_openssh_alone_checks_a_signature(reprise, signed, signers):
    with closing(sqlite3.connect(signed)) as database:
        (armored,) = database.execute("SELECT armored FROM signature").fetchone()
        (chain,) = database.execute("SELECT chain FROM records ORDER BY id DESC").fetchone()
    (reprise.folder / "signature").write_text(armored)
    check = ["ssh-keygen", "-Y", "verify", "-n", "reprise-trace", "-I", "lab@example.org"]
    check += ["-f", signers, "-s", reprise.folder / "signature"]
    subprocess.run(check, input=chain.hex() + "\n", text=True, check=True)


def test_edits_strangers_and_unsigned_traces_fail(reprise, signed, key, signers):
    other = reprise.folder / "other"
    for line in (
        f"lab@example.org {public_half(make_key(reprise.folder / 'stranger'))}",
        f'lab@example.org namespaces="git" {public_half(key)}',
    ):
        other.write_text(line)
        error = reprise("verify", signed, "--signers", other, status=1).stderr
        assert f"which {other} does not allow" in error

    # Nothing else in the trace holds a script's intent.
    edited = shutil.copy(signed, reprise.folder / "edited.trace")
    replace_in_records(edited, ["step"], b"be honest", b"be sneaky")
    execute(edited, "UPDATE steps SET intent = 'be sneaky' WHERE step = 1")
    for options in ([], ["--signers", signers]):
        error = reprise("verify", edited, *options, status=1).stderr
        assert "was changed after it was signed" in error
    execute(edited, "DELETE FROM signature")
    assert "signed" not in reprise("verify", edited).stdout.removeprefix(str(edited))
    assert "is not signed" in reprise("verify", edited, "--signers", signers, status=1).stderr


def test_each_command_that_records_signs_only_when_asked(reprise, signed, key, signers):
    reprise("fork", signed, "--at", 1, "--agent", "noop", "-o", "plain.trace")
    assert reprise.json("verify", "plain.trace")["traces"][0]["key"] is None

    (reprise.folder / "all").mkdir()
    sign = ["--sign", key]
    reprise("fork", signed, "--at", 0, "--agent", "noop", "-o", "all/fork.trace", *sign)
    reprise("replay", signed, "-o", "all/copy.trace", *sign)
    reprise("shell", signed, "--at", 0, "-o", "all/shell.trace", *sign, stdin=subprocess.DEVNULL)
    sign += ["--backend", "container"]
    reprise("rerun", signed, "-o", "all/rerun.trace", *sign)
    reprise("batch", tiny_scenario(reprise.folder), "--agent", "noop", "-o", "all/batch", *sign)
    results = reprise.json("verify", "all", "--signers", signers)["traces"]
    assert [result["signer"] for result in results] == ["lab@example.org"] * 5


def test_a_bad_key_is_refused_before_the_episode(reprise, key):
    windows = reprise.folder / "windows"
    windows.write_text(key.read_text(), newline="\r\n")
    windows.chmod(0o600)
    shared = Path(shutil.copy(key, reprise.folder / "shared"))
    shared.chmod(0o644)
    for bad, cause in (
        (shared, "chmod 600"),
        ("/dev/null", "not an OpenSSH key"),
        ("absent", "No such file"),
        (make_key(reprise.folder / "locked", "open sesame"), "to ssh-agent first"),
        (windows, "plain line feed"),
    ):
        run = reprise("run", "--agent", "noop", "-o", "a.trace", "--sign", bad, status=2)
        assert f"--sign {bad}: " in run.stderr and cause in run.stderr
        assert not (reprise.folder / "a.trace").exists()


def test_a_key_that_is_lost_meanwhile_does_not_cost_the_recording(reprise):
    key = make_key(reprise.folder / "key")
    with Puppet(reprise, "--backend", "container", "--sign", key) as puppet:
        key.unlink()
        puppet.send({"type": "stop"})
        assert "is recorded, but could not be signed" in puppet.process.stderr.read()
        assert puppet.process.wait() == 3
    (result,) = reprise.json("verify", puppet.trace)["traces"]
    assert (result["sealed"], result["key"]) == (True, None)


def test_a_batch_keeps_and_reports_an_episode_that_it_could_not_sign(reprise):
    key = make_key(reprise.folder / "key")
    agent = f"""exec:rm {key}; echo '{{"type": "stop"}}'; cat >/dev/null"""
    options = ["--agent", agent, "--backend", "container", "--sign", key]
    batch = reprise.json("batch", tiny_scenario(reprise.folder), "-o", "runs", *options, status=3)
    (problem,) = batch["problems"]
    assert "could not be signed" in problem["message"]
    (result,) = reprise.json("verify", "runs")["traces"]
    assert (result["sealed"], result["key"]) == (True, None)
