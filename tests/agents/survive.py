"""Takes an agent through one level with `ferry run`, past a 401, a 429 and two kills."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

from trial import KEY, PATIENCE, Trial, kill, processes, read, wait_for


def survive(trial: Trial) -> None:
    rejected_key(trial)
    run = rate_limit(trial)
    if "preset" in trial.table:
        killed_agent(trial)
    killed_ferry(run)
    finish(trial)


def rejected_key(trial: Trial) -> None:
    trial.mock.mode = "401"
    assert trial.start().wait(PATIENCE) == 3, "a rejected key waits for a person"
    assert trial.faults() == ["unauthorized"], "it is raised at once"
    (escalation,) = trial.ask("status")["escalations"]
    trial.ferry("answer", str(escalation["id"]), "--accept")


def rate_limit(trial: Trial) -> subprocess.Popen[bytes]:
    trial.mock.mode = "429"
    run = trial.start()
    wait_for("a fault", lambda: len(trial.faults()) > 1)
    trial.mock.mode = "stall"
    assert trial.faults()[1] == "unavailable"
    wait_for("the work to be done", trial.mock.stalled.is_set)
    return run


def killed_agent(trial: Trial) -> None:
    # An agent writes its transcript in the background, and cannot resume from what is not there.
    wait_for("the agent to save its work", lambda: has_saved(trial))
    trial.mock.stalled.clear()
    kill(pid for pid in processes() if b"FERRY_TASK=" in read(f"/proc/{pid}/environ"))
    wait_for("the agent to come back", trial.mock.stalled.is_set)
    assert trial.faults()[-1] == "crashed"


def has_saved(trial: Trial) -> bool:
    """Whether two seconds pass in which no transcript grows."""

    def sizes() -> list[tuple[Path, int]]:
        return sorted((file, file.stat().st_size) for file in trial.root.rglob("*.jsonl"))

    before = sizes()
    time.sleep(2)
    return sizes() == before


def killed_ferry(run: subprocess.Popen[bytes]) -> None:
    run.kill()
    run.wait()
    wait_for("every child to end", lambda: not processes())


def finish(trial: Trial) -> None:
    trial.mock.mode = "serve"
    assert trial.start().wait(PATIENCE) == 0
    status = trial.ask("status")
    assert status["done"] and not status["escalations"], status
    assert 'println!("hello")' in (trial.root / "rust/src/main.rs").read_text()
    assert trial.mock.calls == 2, "translator and reviewer each worked once: a kill lost nothing"
    review = trial.endings()[-1]
    assert review["reply"] == {"report": {"status": "done", "message": "Read it."}}, review
    assert review["spend"]["tokens"] >= 1000 and review["spend"]["usd"] > 0, review
    assert not trial.mock.offered & {"EnterWorktree", "ScheduleWakeup"}, "they outlast a task"
    assert not trial.mock.suggestions, "nobody reads what Claude Code suggests to type next"
    assert not trial.mock.bad_requests, trial.mock.bad_requests
    assert not processes(), "nothing outlives the run"
    # An agent's own transcripts, in its private home, are not Ferry's to edit.
    homes = [profile.parent for profile in trial.root.rglob(".ferry-bin")]
    for file in [trial.output, *trial.root.rglob("*")]:
        if file.is_file() and not any(file.is_relative_to(home) for home in homes):
            assert KEY.encode() not in file.read_bytes(), f"the key is in {file}"
