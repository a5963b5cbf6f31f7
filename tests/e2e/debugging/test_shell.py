"""`reprise shell`, in a real pseudo-terminal."""

import os
import signal
import termios
import time
from pathlib import Path

import pytest
from driver import BINARY, Reprise
from pseudo_terminal import LEAVE, PseudoTerminal
from puppet import children_of
from scenario_folder import write_scenario

PROMPT = r"@reprise:\S*[#$] "
SETTINGS = 'environment.workdir = "/tmp"\nagent.user = "nobody"\nagent.timeout_sec = 2'
VERIFIER = '[ "$(</tmp/answer)" != 42 ]; echo $? >/logs/verifier/reward.txt'


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    reprise = Reprise(tmp_path_factory.mktemp("shell"))
    scenario = write_scenario(reprise, SETTINGS, VERIFIER)
    steps = ["echo 1 >answer; sleep 54321 &", "echo 2 >answer"]
    return Path(reprise.record(*steps, options=[scenario])["trace"])


def start(reprise, *arguments):
    return PseudoTerminal([BINARY, "shell", *arguments], reprise.folder, reprise.env)


@pytest.fixture(scope="module")
def shared_terminal(trace):
    with start(Reprise(trace.parent), trace, "--at", 1) as terminal:
        terminal.expect(PROMPT)
        yield terminal


def test_it_is_the_machine_after_that_step(shared_terminal):
    facts = shared_terminal.ask("echo $(whoami) $PWD $(cat answer) $(pgrep -cf 'sleep 5432[1]')")
    assert facts == "nobody /tmp 1 1"
    assert shared_terminal.ask("tty") == "/dev/pts/0"


def test_lines_are_edited(shared_terminal):
    left, backspace, home, up = "\x1b[D", "\x7f", "\x01", "\x1b[A"
    shared_terminal.type(f"$((6*9)){left}{left}{backspace}7{home}echo is \r")
    shared_terminal.expect(r"is 42\r\n")
    shared_terminal.expect(PROMPT)
    shared_terminal.type(f"{up}0\r")
    shared_terminal.expect(r"is 420\r\n")
    shared_terminal.expect(PROMPT)


def test_jobs_are_stopped_continued_and_interrupted(shared_terminal):
    shared_terminal.type("sh -c 'trap \"echo go-\\$?\" CONT; echo up-$?; while :; do :; done'\r")
    shared_terminal.expect("up-0")
    shared_terminal.type("\x1a")
    shared_terminal.expect("Stopped")
    shared_terminal.type("fg\r")
    shared_terminal.expect("go-0")
    shared_terminal.type("\x03")
    shared_terminal.expect(PROMPT)
    assert shared_terminal.ask("echo $?") == "130"


def test_top_runs_and_the_size_follows_the_window(shared_terminal):
    assert shared_terminal.ask("stty size") == "30 100"
    shared_terminal.type("top -c -d 1000\r")
    shared_terminal.expect("sleep 54321")
    shared_terminal.resize(40, 120)
    shared_terminal.expect("sleep 54321")  # only SIGWINCH has it draw again this soon
    shared_terminal.type("q")
    shared_terminal.expect(PROMPT)
    assert shared_terminal.ask("stty size") == "40 120"
    shared_terminal.resize(30, 100)


def test_the_clock_moves_on_and_never_runs_ahead(shared_terminal):
    """Both hold however slow the host is. The guest may start up to 0.3 s behind."""
    began = time.monotonic()
    shared_terminal.type("a=$EPOCHREALTIME; sleep 2; echo from $a to $EPOCHREALTIME\r")
    first, last = map(float, shared_terminal.expect(r"from ([\d.]+) to ([\d.]+)\r").groups())
    assert 2 <= last - first <= time.monotonic() - began + 0.3
    shared_terminal.expect(PROMPT)


def test_the_guest_can_only_draw(shared_terminal):
    shared_terminal.type(r"printf 'A\e]52;c;aGk=\a\e[6n\e[21t\e[31mB\e[m\n'" + "\r")
    shared_terminal.expect("A\x1b\\[31mB")
    shared_terminal.expect(PROMPT)


def test_a_session_is_recorded_as_a_fork_that_replays(reprise, trace):
    before = trace.read_bytes()
    with start(reprise, trace, "--at", 1, "-o", "mine.trace") as terminal:
        terminal.expect(PROMPT)
        terminal.resize(20, 90)
        # For longer than the task allows an agent.
        terminal.type("sleep 2.1; echo 42 >answer; stty size; exit 5\r")
        assert terminal.wait() == 0
    assert b"passed" in terminal.screen
    assert trace.read_bytes() == before

    fork = reprise.json("show", "mine.trace")
    first, session = fork["steps"]
    assert first["state_digest"] == reprise.json("show", trace)["steps"][0]["state_digest"]
    assert (fork["agent"], fork["outcome"], session["exit_code"]) == ("shell", "passed", 5)
    assert "20 90\r\n" in session["stdout"]
    reprise.assert_replays(fork)


def test_the_leave_key_ends_a_shell_that_does_not_listen(reprise, trace):
    with start(reprise, trace, "-o", "left.trace") as terminal:
        terminal.expect(PROMPT)
        terminal.type("stty raw; echo deaf-$?; while :; do :; done\r")
        terminal.expect("deaf-0")
        terminal.type(LEAVE)
        assert terminal.wait() == -signal.SIGINT
    left = reprise.json("show", "left.trace")
    assert (left["outcome"], left["sealed"], len(left["steps"])) == ("interrupted", True, 3)
    reprise.assert_replays(left)


def qemu_of(terminal):
    (child,) = children_of(terminal.process.pid)
    return child


def test_the_leave_key_gets_out_of_a_machine_that_hangs(reprise, trace):
    with start(reprise, trace) as terminal:
        terminal.expect(PROMPT)
        os.kill(qemu_of(terminal), signal.SIGSTOP)
        while terminal.process.poll() is None:
            terminal.type(LEAVE)
            time.sleep(0.2)
        assert terminal.wait() == -signal.SIGINT


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGQUIT, None], ids=str)
def test_the_terminal_is_put_back_after_a_signal_or_qemus_death(reprise, trace, number):
    with start(reprise, trace, "--at", 0) as terminal:
        terminal.expect(PROMPT)
        assert termios.tcgetattr(terminal.slave) != terminal.settings
        if number:
            terminal.process.send_signal(number)
        else:
            os.kill(qemu_of(terminal), signal.SIGKILL)
        assert terminal.wait() == (-number if number else 3)
        terminal.expect("\x1b\\[\\?7;25h")


def run_script(reprise, script, *arguments, status=0):
    path = reprise.new_path(".sh")
    path.write_text(script)
    with path.open() as stdin:
        return reprise("shell", *arguments, stdin=stdin, status=status)


def test_input_that_is_no_terminal_is_a_script(reprise, trace):
    done = run_script(reprise, "cat answer\ntty >&2\nexit 7\n", trace, status=1)
    assert done.stdout == "2\n"
    assert "not a tty" in done.stderr
    assert "status 7" in done.stderr


def test_the_verifiers_step_has_its_files(reprise, trace):
    script = "ls /tests; cat /logs/verifier/reward.txt"
    assert run_script(reprise, script, trace, "--at", 3).stdout == "test.sh\n0\n"


def test_bad_usage_is_refused(reprise, trace):
    before = trace.read_bytes()
    assert "step 9" in run_script(reprise, "", trace, "--at", 9, status=2).stderr
    run_script(reprise, "", trace, "--at", 2**32, status=2)
    run_script(reprise, "", trace, "-o", trace, "--force", status=2)
    assert trace.read_bytes() == before
