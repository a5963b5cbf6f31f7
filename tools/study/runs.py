"""Records and replays. Each result is a file that appears whole, so a study resumes anywhere."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from study.corpus import Task
from study.program import reprise

TEMPLATE = Path(__file__).parent / "scenario"


@dataclass(frozen=True)
class Settings:
    files: Path
    image: str
    timeout_seconds: float


@dataclass(frozen=True)
class Gold:
    """What a task's gold command did, from a fresh state."""

    step: dict[str, Any]
    result: str

    @property
    def flaw(self) -> str | None:
        if self.step["exit_code"] != 0 or self.step["timed_out"]:
            return "fails"
        return None if self.step["stdout"] or self.step["changes"] else "does nothing"


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(text)
    partial.replace(path)


@dataclass(frozen=True)
class Run:
    """The whole corpus, once, on one back end."""

    folder: Path
    backend: str
    settings: Settings

    @property
    def episodes_folder(self) -> Path:
        return self.folder / "episodes"

    def gold_trace(self, task: Task) -> Path:
        return self.folder / "gold" / f"{task.name}.trace"

    def trace(self, task: Task, agent: str) -> Path:
        return self.episodes_folder / task.name / f"{agent}.trace"

    def replay_report(self, task: Task, agent: str) -> Path:
        return self.folder / "replays" / task.name / f"{agent}.json"

    def gold(self, task: Task) -> Gold:
        episode = reprise("show", self.gold_trace(task))
        return Gold(episode["steps"][0], episode["verifier"]["stdout"].rstrip("\n"))

    def _traces(self, task: Task) -> list[Path]:
        episodes = (self.trace(task, agent) for agent in task.commands_by_agent)
        return [self.gold_trace(task), *episodes]

    def has_recorded(self, task: Task) -> bool:
        return all(trace.exists() for trace in self._traces(task))

    def discard(self, task: Task) -> None:
        """Deletes the task's traces, and the reports of their replays."""
        reports = (self.replay_report(task, agent) for agent in task.commands_by_agent)
        for path in *reports, *self._traces(task):
            path.unlink(missing_ok=True)

    def record_gold(self, task: Task) -> None:
        scenario = self._write_scenario(task, gold_result="")
        self._record(scenario, "gold", [task.gold], self.gold_trace(task))

    def record_episodes(self, task: Task, scored: bool) -> None:
        scenario = self._write_scenario(task, self.gold(task).result if scored else None)
        for agent, commands in task.commands_by_agent.items():
            self._record(scenario, agent, commands, self.trace(task, agent))

    def replay_episodes(self, task: Task) -> None:
        """A divergence is kept like any result, and never tried again."""
        for agent in task.commands_by_agent:
            if not self.replay_report(task, agent).exists():
                (replay,) = reprise("replay", self.trace(task, agent), worst_status=1)["traces"]
                write_whole(self.replay_report(task, agent), json.dumps(replay))

    def _write_scenario(self, task: Task, gold_result: str | None) -> Path:
        """Without a result to compare with, the scenario has no verifier."""
        folder = self.folder / "scenarios" / task.name
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "setup").mkdir(parents=True)
        shutil.copyfile(TEMPLATE / "setup.sh", folder / "setup" / "setup.sh")
        shutil.copyfile(self.settings.files, folder / "setup" / "files.tar.gz")
        if gold_result is not None:
            (folder / "tests").mkdir()
            shutil.copyfile(TEMPLATE / "test.sh", folder / "tests" / "test.sh")
        settings = Template((TEMPLATE / "task.toml.in").read_text()).substitute(
            image=json.dumps(self.settings.image), gold_result=json.dumps(gold_result or "")
        )
        (folder / "task.toml").write_text(settings)
        (folder / "instruction.md").write_text(task.instruction, "utf-8", errors="replace")
        return folder

    def _record(self, scenario: Path, agent: str, commands: list[str], trace: Path) -> None:
        timeout = self.settings.timeout_seconds
        actions = (json.dumps({"command": command, "timeout_sec": timeout}) for command in commands)
        script = scenario / f"{agent}.jsonl"
        script.write_text("".join(action + "\n" for action in actions))
        trace.parent.mkdir(parents=True, exist_ok=True)
        partial = trace.with_suffix(".partial")
        # `fidelity` knows an agent by its name as typed, which must be the same in every task.
        options = ["--agent", f"script:{script.name}", "--backend", self.backend, "--gap", "0"]
        reprise("run", scenario, *options, "--force", "-o", partial, cwd=scenario)
        partial.replace(trace)
