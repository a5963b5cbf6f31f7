"""`reprise scenario new` and `reprise scenario check`."""

from scenario_folder import write_scenario


def problems(report):
    (scenario,) = report["scenarios"]
    return {trial["agent"]: trial["problem"] for trial in scenario["trials"]}


def test_a_new_scenario_passes_the_check(reprise):
    assert "tasks/mine/task.toml" in reprise.json("scenario", "new", "tasks/mine")["files"]
    report = reprise.json("scenario", "check", "tasks/mine/", "-o", "traces")
    assert report["ok"]
    assert problems(report) == {"oracle": None, "noop": None, "wrong/sort-as-text.sh": None}

    wrong = reprise.json("show", report["scenarios"][0]["trials"][2]["trace"])
    assert wrong["verifier"]["stdout"] == "the answer is '9'\n"
    assert "--force" in reprise("scenario", "check", "tasks/mine", "-o", "traces", status=2).stderr


def test_new_replaces_nothing_without_force(reprise, tmp_path):
    (tmp_path / "mine/tests").mkdir(parents=True)
    script = tmp_path / "mine/tests/test.sh"
    script.write_text("my work")
    assert "mine/tests/test.sh: exists" in reprise("scenario", "new", "mine", status=2).stderr
    assert script.read_text() == "my work"
    assert not (tmp_path / "mine/task.toml").exists()
    reprise("scenario", "new", "mine", "--force")
    assert "reward.txt" in script.read_text()


def test_the_check_names_each_way_that_a_scenario_is_broken(reprise):
    verifier = """
    [[ -e /crash ]] && exit
    [[ -e /solved ]]; echo $? >/logs/verifier/reward.txt
    """
    files = {
        "solution/solve.sh": "touch /solved",
        "wrong/crash.sh": "touch /crash",
        "wrong/lazy.sh": "true",
        "wrong/sound.sh": "touch /solved",
        "wrong/typo.sh": "touch /solved; tuoch /more",
    }
    scenario = write_scenario(reprise, verifier=verifier, files=files)
    report = reprise.json("scenario", "check", scenario, status=1)
    found = problems(report)
    assert not report["ok"]
    assert found["oracle"] == "should pass, but has the reward 0"
    assert found["noop"] == found["wrong/lazy.sh"] == "should fail, but has the reward 1"
    assert found["wrong/crash.sh"].startswith("verifier_error: ")
    assert found["wrong/sound.sh"] is None
    assert "exit code 127" in found["wrong/typo.sh"]


def test_the_check_needs_a_solution(reprise):
    refusal = reprise("scenario", "check", write_scenario(reprise), status=2).stderr
    assert "solution/solve.sh: is missing" in refusal


def test_the_check_says_that_a_granted_variable_is_not_set(reprise):
    scenario = write_scenario(reprise, 'environment.env.A = "${NEVER_SET}"')
    refusal = reprise("scenario", "check", scenario, "--env", "NEVER_SET", status=2).stderr
    assert "there is no variable named 'NEVER_SET'" in refusal
