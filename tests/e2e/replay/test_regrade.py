"""`reprise regrade`."""

import shutil
from pathlib import Path

import pytest
from driver import Reprise
from scenario_folder import write_scenario

# It spoils the state that it judges, and prints a duration that is never the same.
VERIFIER = """
[ ! -e /tmp/judged ] || echo "judged before"
touch /tmp/judged
read -r answer </tmp/answer 2>/dev/null
echo "the answer is ${answer:-missing}" | tee /logs/verifier/report.txt
echo "done in 0.$RANDOM s"
ln -s /etc/passwd /logs/verifier/link
[ "$answer" != %s ]; echo $? >/logs/verifier/reward.txt
"""
STEPS = ["echo 1 >/tmp/answer", "true", "echo 42 >/tmp/answer", "echo 43 >/tmp/answer"]


def scenario(reprise, answer, settings=""):
    verifier = "exec 2>/dev/null" + VERIFIER % answer
    return write_scenario(reprise, f'task.name = "answer"\n{settings}', verifier)


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    reprise = Reprise(tmp_path_factory.mktemp("regrade"))
    return reprise.record(*STEPS, options=[scenario(reprise, 42)])


def test_the_recorded_verifier_says_the_same_and_its_logs_are_kept(reprise, episode):
    before = Path(episode["trace"]).read_bytes()
    (result,) = reprise.json("regrade", episode["trace"])["traces"]
    assert (result["outcome"], result["reward"], result["changed"]) == ("failed", 0, False)
    assert Path(episode["trace"]).read_bytes() == before

    (grade,) = result["steps"]
    logs = reprise.folder / grade["logs"]
    assert grade["step"] == 4
    assert (logs / "stdout").read_text() == episode["verifier"]["stdout"]
    assert sorted(path.name for path in (logs / "verifier").iterdir()) == [
        "report.txt",
        "reward.txt",
    ]
    (again,) = reprise.json("regrade", episode["trace"])["traces"]
    assert again["steps"][0]["logs"] != grade["logs"]


def test_every_step_is_judged_in_a_state_of_its_own(reprise, episode):
    (result,) = reprise.json("regrade", episode["trace"], "--every-step", "-o", "logs")["traces"]
    steps = result["steps"]
    assert [step["reward"] for step in steps] == [0, 0, 0, 1, 0]
    assert [step["output_changed"] for step in steps] == [None, True, False, True, True]
    assert (steps[4]["removed"], steps[4]["added"]) == (["the answer is 42"], ["the answer is 43"])
    outputs = [(reprise.folder / f"logs/step-{n}/stdout").read_text() for n in range(5)]
    assert not any("judged before" in output for output in outputs)
    assert outputs[1] != outputs[2]
    assert outputs[4] == episode["verifier"]["stdout"]


def test_a_corrected_verifier_regrades_a_folder(reprise, episode):
    (reprise.folder / "batch/a").mkdir(parents=True)
    shutil.copy(episode["trace"], reprise.folder / "batch/a/1.trace")
    reprise("run", write_scenario(reprise), "--agent", "noop", "-o", "batch/other.trace")
    done = reprise("regrade", "batch", "--scenario", scenario(reprise, 43), "-o", "logs")
    assert "batch/a/1.trace: passed, reward 1 (recorded: failed, reward 0)" in done.stdout
    assert "other.trace" not in done.stdout
    assert "1 of other scenarios" in done.stderr
    assert (reprise.folder / "logs/a/1.trace.logs/step-4/verifier/reward.txt").read_text() == "1\n"


def test_a_corrected_verifier_may_read_the_steps(reprise, episode):
    verifier = "wc -l </logs/episode/steps.jsonl >/logs/verifier/reward.txt"
    reader = write_scenario(reprise, "verifier.reads_steps = true", verifier)
    report = reprise.json("regrade", episode["trace"], "--scenario", reader, "--every-step")
    assert [step["reward"] for step in report["traces"][0]["steps"]] == [0, 1, 2, 3, 4]


def test_a_verifier_that_fails_leaves_its_logs(reprise, episode):
    broken = write_scenario(reprise, "verifier.timeout_sec = 1", "echo stuck >&2; sleep 9")
    report = reprise.json("regrade", episode["trace"], "--scenario", broken, "-o", "logs")
    (result,) = report["traces"]
    assert (result["outcome"], result["reward"]) == ("verifier_error", None)
    assert "timed out" in result["error"]
    assert (reprise.folder / "logs/step-4/stderr").read_text() == "stuck\n"


def test_bad_usage_is_refused(reprise, episode):
    assert "no verifier" in reprise("regrade", reprise.record()["trace"], status=2).stderr
    (reprise.folder / "logs").mkdir()
    (reprise.folder / "logs/mine").touch()
    assert "not empty" in reprise("regrade", episode["trace"], "-o", "logs", status=2).stderr
    reprise("regrade", episode["trace"], "--scenario", "logs", status=2)
    assert not list(reprise.folder.glob("regrade*"))
