"""Traces that are old, damaged, foreign or from the future."""

import random
import shutil
import struct
from pathlib import Path

import pytest
from driver import ROOT
from forgery import execute, replace_in_records

GOLDEN = ROOT / "tests" / "golden" / "format-1.trace"
READERS = [["verify"], ["show"], ["replay"], ["show", "--syscalls"]]


@pytest.fixture
def trace(tmp_path):
    return Path(shutil.copy(GOLDEN, tmp_path / "copy.trace"))


def assert_refused(reprise, trace, status, message, readers=READERS):
    for command in readers:
        error = reprise(*command, trace, status=status).stderr
        assert str(trace) in error and message in error


def test_the_golden_trace_of_format_1_opens(reprise, trace):
    (verified,) = reprise.json("verify", trace)["traces"]
    assert (verified["intact"], verified["sealed"], verified["steps"]) == (True, True, 5)
    episode = reprise.json("show", trace)
    assert (episode["scenario"], episode["seed"]) == ("fix-failing-test", 42)
    assert (episode["outcome"], episode["reward"]) == ("failed", 0)
    assert episode["date"] == "2026-06-01T12:00:00Z"
    assert [step["tool"] for step in episode["steps"]] == ["write_file", "exec", "read_file"]
    assert episode["steps"][1]["intent"] == "shout"
    assert episode["steps"][2]["stdout"] == "GOLDEN\n"
    assert episode["verifier"]["parent"] == 3
    query = "SELECT comm, step FROM syscalls WHERE name = 'unlinkat' AND path = '/tmp/quiet'"
    assert reprise.json("sql", trace, query) == [{"comm": "rm", "step": 2}]
    newer = (
        "SELECT count(cached_tokens + cache_write_tokens) AS n, effect FROM model_calls, findings"
    )
    assert reprise.json("sql", trace, newer) == [{"n": 0, "effect": None}]
    actors = [row["actor"] for row in reprise.json("sql", trace, "SELECT actor FROM steps")]
    assert actors == ["task", "agent", "agent", "agent", "task"]
    query = """SELECT command, in_gap FROM syscalls JOIN processes ON id = process
        WHERE name = 'unlinkat' AND path = '/tmp/quiet'"""
    assert reprise.json("sql", trace, query) == [{"command": "rm /tmp/quiet", "in_gap": 0}]
    assert reprise.json("sql", trace, "SELECT * FROM requests, attachments") == []
    # No newer column makes a name ambiguous in a join that was sound.
    reprise("sql", trace, "SELECT role, text, command FROM messages JOIN steps USING (step)")
    assert trace.read_bytes() == GOLDEN.read_bytes()


def test_a_first_step_with_a_parent_does_not_crash_a_query(reprise, trace):
    query = "SELECT sum(process) FROM syscalls"
    sound = reprise.json("sql", trace, query)
    execute(trace, "UPDATE steps SET parent = -1 WHERE step = 0")
    assert reprise.json("sql", trace, query) == sound
    assert list(trace.parent.iterdir()) == [trace]


def test_a_truncated_trace(reprise, trace):
    for size in (trace.stat().st_size - 1, 8192, 50):
        with trace.open("r+b") as file:
            file.truncate(size)
        assert_refused(reprise, trace, 1, "is truncated")


def test_files_that_are_no_traces(reprise, tmp_path):
    (tmp_path / "text").write_text("hello\n" * 100)
    (tmp_path / "empty").touch()
    execute(tmp_path / "database", "CREATE TABLE steps (x)")
    assert_refused(reprise, tmp_path / "text", 2, "is not a Reprise trace")
    assert_refused(reprise, tmp_path / "empty", 2, "is empty")
    assert_refused(reprise, tmp_path / "database", 2, "SQLite database, but not a Reprise trace")
    assert_refused(reprise, tmp_path / "absent", 2, "No such file")


def test_a_newer_trace(reprise, trace):
    execute(trace, "PRAGMA user_version = 3")
    assert_refused(reprise, trace, 2, "it takes a newer Reprise")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM records WHERE id = 7", "record 7 is missing"),
        (
            "UPDATE records SET data = (SELECT data FROM records WHERE id = 1) WHERE id = 3",
            "chain breaks",
        ),
        ("UPDATE records SET step = 1 WHERE id = 2", "chain breaks"),
        ("UPDATE records SET data = x'00' WHERE id = 3", "not a zstd frame"),
        ("UPDATE records SET data = x'28b52ffde00000000000010000' WHERE id = 3", "past the limit"),
        ("DELETE FROM records WHERE kind = 'seal'", "the table episode"),
        ("UPDATE episode SET reward = 1", "the table episode"),
        ("UPDATE steps SET stdout = 'x' WHERE step = 3", "the table steps"),
        ("DELETE FROM file_changes WHERE change = 'deleted'", "the table file_changes"),
        ("UPDATE processes SET command = 'ls' WHERE comm = 'rm'", "the table processes"),
        ("DELETE FROM late_returns", "the table late_returns"),
        ("INSERT INTO findings VALUES (1, 'a', 'b')", "the table findings"),
    ],
)
def test_damage_is_named(reprise, trace, damage, message):
    execute(trace, damage)
    assert_refused(reprise, trace, 1, message, readers=[["verify"], ["replay"]])


def test_an_edited_reward_is_refused_though_the_chain_is_mended(reprise, trace):
    # A seal starts with its outcome, whether it has a reward, six spare bytes and the reward.
    failed, passed = (struct.pack("<BB6xd", *seal) for seal in ((1, True, 0), (0, True, 1)))
    replace_in_records(trace, ["seal"], failed, passed)
    execute(trace, "UPDATE episode SET outcome = 'passed', reward = 1.0")
    assert reprise.json("show", trace)["outcome"] == "passed"
    message = "the seal says passed with reward 1, but the steps give failed with reward 0"
    assert_refused(reprise, trace, 1, message, readers=[["verify"], ["replay"]])


def test_a_flipped_bit_is_found_or_changes_nothing(reprise, trace):
    original = trace.read_bytes()
    expected = reprise("show", trace, "--json").stdout
    chance = random.Random(1)
    caught = 0
    for _ in range(60):
        damaged = bytearray(original)
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        trace.write_bytes(damaged)
        with reprise.start("verify", trace) as verify:
            error = verify.communicate()[1]
        if verify.returncode == 0:
            assert reprise("show", trace, "--json").stdout == expected
        else:
            assert verify.returncode in (1, 2) and str(trace) in error
            caught += 1
    assert caught >= 20


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TRIGGER spy AFTER INSERT ON steps BEGIN SELECT 1; END",
        "ALTER TABLE records RENAME TO old; CREATE VIEW records AS SELECT * FROM old",
        "ALTER TABLE steps ADD COLUMN extra AS (zeroblob(999999999))",
    ],
)
def test_no_sql_of_a_trace_is_run(reprise, trace, sql):
    execute(trace, sql)
    assert_refused(reprise, trace, 1, "its tables, views or triggers are not a trace's")


def test_a_journal_that_names_another_file_is_refused(reprise, trace):
    Path(f"{trace}-journal").write_bytes(bytes(600) + bytes.fromhex("d9d505f920a163d7"))
    assert_refused(reprise, trace, 1, "not a journal that Reprise wrote")


def test_a_closed_pipe_does_not_turn_a_no_into_a_yes(reprise, trace):
    broken = shutil.copy(trace, trace.parent / "broken.trace")
    execute(broken, "DELETE FROM steps")
    with reprise.start("verify", "--json", broken, *[trace] * 100) as verify:
        verify.stdout.close()
        assert verify.wait() != 0


def test_a_folder_gives_a_result_for_each_trace(reprise, trace):
    (trace.parent / "inner").mkdir()
    execute(shutil.copy(trace, trace.parent / "inner" / "broken.db"), "DELETE FROM steps")
    (trace.parent / "notes.txt").write_text("not a trace")
    results = reprise.json("verify", trace.parent, status=1)["traces"]
    assert [(Path(r["trace"]).name, r["intact"]) for r in results] == [
        ("copy.trace", True),
        ("broken.db", False),
    ]
