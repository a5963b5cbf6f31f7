"""What an installation holds: the program, its manual page and its completion."""

import os
import re
import subprocess

import pytest
from driver import BINARY, HANG_SECONDS, ROOT
from manual import help_of, listed_under


def output_of(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def entries_for_manual(text):
    """Each argument and option in a `--help`, as the manual page spells and describes it."""
    arguments = [(words[1:], rest) for words, rest in listed_under("Positionals", text)]
    for words, description in [*arguments, *listed_under("Options", text)]:
        spelling = re.sub(r",(?=-)", ", ", " ".join(words)).replace(" ...", "...")
        if spelling != "-h, --help":
            yield f"{spelling.replace('REQUIRED', '(required)')} {description}"


def subcommands_in(text):
    return [words[0] for words, _ in listed_under("Subcommands", text)]


def helps_under(*command):
    """The name and the `--help` of a command, and of all below it."""
    text = help_of(*command)
    yield " ".join(["reprise", *command]), text
    for name in subcommands_in(text):
        yield from helps_under(*command, name)


@pytest.fixture(scope="module")
def helps():
    found = dict(helps_under())
    sources = "".join(path.read_text() for path in (ROOT / "tools/commands").glob("*.cpp"))
    declared = re.findall(r'\breprise\s*\.subcommand\(\s*"([a-z-]+)"', sources)
    assert sorted(declared) == sorted(subcommands_in(found["reprise"]))
    return found


def test_the_scenarios_the_manual_page_and_the_completion_are_installed_whole(installed):
    share = installed.parents[1] / "share"
    output_of("diff", "-r", ROOT / "scenarios", share / "reprise/scenarios")
    for command, path in [
        ("manual", "man/man1/reprise.1"),
        ("completion", "bash-completion/completions/reprise.bash"),
    ]:
        assert (share / path).read_text() == output_of(installed, command).stdout


def test_the_manual_page_has_every_command_and_option_and_no_slip(tmp_path, helps):
    page = tmp_path / "reprise.1"
    page.write_text(output_of(BINARY, "manual").stdout)
    assert output_of("man", "--warnings", "--local-file", page).stderr == ""

    # So wide that no line is broken, and without typographic quotes and hyphens.
    plain = os.environ | {"MANWIDTH": "1000", "LC_ALL": "C"}
    shown = output_of("man", "--local-file", page, env=plain).stdout
    sections = dict(re.findall(r"^   (reprise.*)\n((?:    .*\n|\n)*)", shown, re.MULTILINE))
    assert list(sections) == [name for name, text in helps.items() if not subcommands_in(text)]

    for command in sections:
        text = helps[command]
        section = " ".join(sections[command].split())
        assert section.startswith(text.splitlines()[0]), command
        for entry in entries_for_manual(text):
            assert entry in section, command
        assert set(re.findall(r"--[a-z-]+", text)) == {"--help", *re.findall(r"--[a-z-]+", section)}


def test_completion_offers_every_command_option_and_value_that_help_lists(helps):
    script = output_of(BINARY, "completion").stdout
    script += """COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _reprise; echo "${COMPREPLY[*]}" """

    def offered(line):
        return output_of("bash", "-c", script, "bash", *line.split(" ")).stdout.split()

    values_seen = []
    for command, text in helps.items():
        assert offered(f"{command} ") == subcommands_in(text), command
        options = [words for words, _ in listed_under("Options", text)]
        names = [name for words in options for name in words[0].split(",")]
        assert sorted(offered(f"{command} -")) == sorted(names), command
        for spelling, *rest in options:
            if rest and rest[0].islower():
                values_seen += rest[0].split("|")
                assert offered(f"{command} {spelling.split(',')[-1]} ") == rest[0].split("|")
    assert "container" in values_seen

    assert offered("reprise image bu") == ["build"]
    assert offered("reprise run task --back") == ["--backend"]


@pytest.mark.slow
@pytest.mark.skipif(BINARY.parent != ROOT / "build", reason="the package is made of build/")
def test_the_debian_package_records_and_replays(tmp_path):
    package = output_of(ROOT / "tools/build-deb", tmp_path).stdout.strip()
    output_of("apt-get", "install", "--simulate", package)
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert (usr / "share/man/man1/reprise.1.gz").exists()

    scenario = usr / "share/reprise/scenarios/fix-failing-test"
    for arguments in ["run", scenario, "--agent", "oracle", "-o", "a.trace"], ["replay", "a.trace"]:
        output_of(usr / "bin/reprise", *arguments, cwd=tmp_path)
