"""A study's folder and its three runs."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from study.corpus import Task
from study.errors import InputError
from study.program import reprise
from study.runs import Run, Settings, write_whole

IMAGE_NAME = "intercode-study"
IMAGE_FOLDER = Path(__file__).parent / "image"


@dataclass(frozen=True)
class Study:
    sandbox: Run
    real: Run
    real_again: Run

    @property
    def runs(self) -> tuple[Run, Run, Run]:
        return self.sandbox, self.real, self.real_again

    def why_left_out(self, task: Task) -> str | None:
        """A gold command that works in any run keeps its task in, so that the difference counts."""
        flaws = [run.gold(task).flaw for run in (self.real, self.sandbox, self.real_again)]
        return flaws[0] if all(flaws) else None

    def record(self, task: Task) -> None:
        """Records a task's gold command and its episodes, in all three runs, in one go.

        Some commands ask about the host, such as how full its disk is. An episode is judged by the
        gold command's answer, so little time may pass between the two. For the same reason, a task
        that an interruption left unfinished starts again.
        """
        if all(run.has_recorded(task) for run in self.runs):
            return
        for run in self.runs:
            run.discard(task)
        # The containers see the host, so they go in the middle, with nothing slow between them.
        for run in self.sandbox, self.real, self.real_again:
            run.record_gold(task)
        scored = not self.why_left_out(task)
        for run in self.real, self.real_again, self.sandbox:
            run.record_episodes(task, scored)

    def replay(self, task: Task) -> None:
        self.sandbox.replay_episodes(task)


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def open_study(folder: Path, episodes: Path, settings: Settings) -> Study:
    """Refuses to add to a study that began with other inputs."""
    inputs = {
        episodes.name: digest_of(episodes),
        settings.files.name: digest_of(settings.files),
        "--image": settings.image,
        "--timeout": settings.timeout_seconds,
    }
    kept = folder / "inputs.json"
    if kept.exists():
        earlier = json.loads(kept.read_text())
        if changed := [name for name, value in inputs.items() if earlier.get(name) != value]:
            raise InputError(f"{folder}: this study began with another {' and '.join(changed)}")
    else:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty, and holds no study")
        if settings.image == IMAGE_NAME:
            reprise("image", "build", IMAGE_FOLDER, "--name", IMAGE_NAME)
        write_whole(kept, json.dumps(inputs))
    return Study(
        Run(folder / "tcg", "tcg", settings),
        Run(folder / "container", "container", settings),
        Run(folder / "container-again", "container", settings),
    )
