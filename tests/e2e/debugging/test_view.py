"""`reprise view`, in Chromium. Screenshots stay in each test's folder."""

import pytest
from browser import Browser
from model_server import ModelServer, Reply, command, isolate
from scenario_folder import write_scenario
from tiny_suite import tiny_suite

MARKUP = "</script><img src=x onerror=window.owned=1><b>bold</b>"
API = {"apis/api.example.toml": f'[[routes]]\npath = "/*"\nbody = "{MARKUP}"\n'}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as started:
        yield started


def background(browser):
    return browser.value("getComputedStyle(document.body).backgroundColor")


def assert_no_markup_took_effect(browser):
    assert browser.value("window.owned ?? document.querySelectorAll('img, b').length") == 0
    assert browser.complaints() == []


def test_a_trace_by_keyboard_with_markup_and_escapes_in_its_output(reprise, browser):
    first = f"printf '%s\\n\\033[31mred\\n' '{MARKUP}' | tee note '<b>name'"
    first += "; (sleep 0.5; echo late >>note) >/dev/null 2>&1 &"
    answers = [
        Reply([("exec", {"command": first})], text=f"I say {MARKUP}"),
        command("sed -i s/red/blue/ note; curl -s http://api.example/a; exit 3"),
        Reply(text="Done."),
    ]
    with ModelServer("openai", *answers) as server:
        isolate(reprise, "openai", server)
        reprise(
            "run", write_scenario(reprise, files=API), "--agent", "openai:small", "-o", "a b.trace"
        )
    reprise("view", "a b.trace", "-o", "page.html")
    browser.open(reprise.folder / "page.html", "Step 1")
    assert browser.text(".stream.stdout pre").startswith(f"{MARKUP}\n\\x1b[31mred")
    assert browser.text("#shell code") == "reprise shell 'a b.trace' --at 1"
    browser.press("f")
    browser.expect("Step 2", "#step")
    assert "red" in browser.text(".line.bad")
    assert "blue" in browser.text(".line.good")
    assert "late" not in browser.text(".line.good")
    assert "late" in browser.text("#step").split("In the gap before this step")[1]
    light = background(browser)
    browser.screenshot(reprise.folder / "light.png")
    browser.press("t")
    assert background(browser) != light

    browser.press("2")
    browser.expect(f"I say {MARKUP}", "#conversation")
    browser.press("3")
    browser.expect("sed -i s/red/blue/ note", "#process-list")
    browser.screenshot(reprise.folder / "dark.png")
    browser.press("5")
    browser.expect("of them from the cache", "#about")
    about = " ".join(browser.text("#about").split())
    assert "in 300 of them from the cache 240 of them written to the cache 45" in about
    browser.press("6")
    browser.expect("http://api.example/a", "#requests")
    browser.value("document.querySelector('#requests details').open = true")
    browser.expect(MARKUP, "#requests")
    browser.press("/")
    browser.type("rename note")
    browser.expect("1 of ", "#syscall-count")
    assert "rename(" in browser.text("#syscall-list").replace("\n", "")
    assert_no_markup_took_effect(browser)


@pytest.mark.long
def test_a_million_syscalls_are_searched_with_few_rows_in_the_page(reprise, browser):
    episode = reprise.record("dd if=/dev/zero of=/dev/null bs=1 count=500000; cat /needle")
    reprise("view", episode["trace"], "-o", "page.html")
    assert (reprise.folder / "page.html").stat().st_size < 5_000_000
    browser.open(reprise.folder / "page.html", "Step 1")
    browser.press("/")
    browser.expect(f"{episode['steps'][0]['syscalls']:,} calls", "#syscall-count")
    assert browser.value("document.querySelectorAll('#syscall-list .row').length") < 200
    browser.type("openat needle")
    browser.expect("1 of 1,00", "#syscall-count")
    browser.expect("ENOENT", "#syscall-list")


def test_a_batch_with_its_real_side(reprise, browser):
    suite = tiny_suite(reprise.folder, "a", "b")
    with (suite / "b/task.toml").open("a") as settings:
        settings.write(f'[task]\nname = "{MARKUP}"\n')
    reprise("batch", suite, "--agent", "oracle", "--agent", "noop", "-o", "runs")
    reprise("rerun", "runs", "--backend", "container", "-o", "real")
    reprise("view", "runs", "--real", "real", "-o", "page.html")
    browser.open(reprise.folder / "page.html", MARKUP)
    browser.screenshot(reprise.folder / "batch.png")
    assert all(word in browser.text() for word in ("oracle", "noop", "100"))
    assert browser.value("document.querySelectorAll('svg circle').length") >= 2
    assert_no_markup_took_effect(browser)
    assert "exists" in reprise("view", "runs", "-o", "page.html", status=2).stderr


def test_sides_that_do_not_pair_name_the_traces_that_were_left_out(reprise):
    for side in ("runs", "real"):
        (reprise.folder / side).mkdir()
        (reprise.folder / side / "cut.trace").write_text("not a trace")
    error = reprise("view", "runs", "--real", "real", "-o", "page.html", status=2).stderr
    assert all(words in error for words in ("runs/cut.trace", "real/cut.trace", "pairs with"))
    assert not (reprise.folder / "page.html").exists()
