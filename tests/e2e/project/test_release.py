"""What an installation holds: the program, its manual page and its completion."""

import os
import re
import subprocess

import pytest
from driver import BINARY, HANG_SECONDS, ROOT

# Where `--help` starts a description.
HELP_COLUMN = 30


def output_of(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def listed_under(heading, text):
    """The entries of a list in `--help`, each as the words of its left column and the rest."""
    listing = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    for entry in re.findall(r"^  \S.*(?:\n   .*)?", listing, re.MULTILINE):
        cut = entry.index("\n") if "\n" in entry else HELP_COLUMN
        yield entry[:cut].split(), entry[cut:].strip()


def entries_for_manual(text):
    """Each argument and option in a `--help`, as the manual page spells and describes it."""
    arguments = [(words[1:], rest) for words, rest in listed_under("Positionals", text)]
    for words, description in [*arguments, *listed_under("Options", text)]:
        spelling = re.sub(r",(?=-)", ", ", " ".join(words)).replace(" ...", "...")
        if spelling != "-h, --help":
            yield f"{spelling.replace('REQUIRED', '(required)')} {description}"


def helps_under(*command):
    """The name and the `--help` of each command that has no subcommands."""
    text = output_of(BINARY, *command, "--help").stdout
    subcommands = [words[0] for words, _ in listed_under("Subcommands", text)]
    if not subcommands:
        yield " ".join(["reprise", *command]), text
    for name in subcommands:
        yield from helps_under(*command, name)


def test_the_scenarios_are_installed_whole(installed):
    output_of("diff", "-r", ROOT / "scenarios", installed.parents[1] / "share/reprise/scenarios")


def test_the_manual_page_has_every_command_and_option_and_no_slip(installed):
    page = installed.parents[1] / "share/man/man1/reprise.1"
    assert output_of("man", "--warnings", "--local-file", page).stderr == ""

    # So wide that no line is broken, and without typographic quotes and hyphens.
    plain = os.environ | {"MANWIDTH": "1000", "LC_ALL": "C"}
    shown = output_of("man", "--local-file", page, env=plain).stdout
    sections = dict(re.findall(r"^   (reprise.*)\n((?:    .*\n|\n)*)", shown, re.MULTILINE))
    helps = dict(helps_under())
    assert list(sections) == list(helps)
    assert "reprise image build" in helps

    for command, text in helps.items():
        section = " ".join(sections[command].split())
        assert section.startswith(text.splitlines()[0]), command
        for entry in entries_for_manual(text):
            assert entry in section, command


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("reprise rep", ["replay"]),
        ("reprise image bu", ["build"]),
        ("reprise run task --back", ["--backend"]),
        ("reprise run --backend ", ["tcg", "kvm", "container"]),
        ("reprise replay ", []),
    ],
)
def test_completion(reprise, line, choices):
    script = """COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _reprise; echo "${COMPREPLY[@]}" """
    script = reprise("completion").stdout + script
    assert output_of("bash", "-c", script, "bash", *line.split(" ")).stdout.split() == choices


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
