"""Limits: a subscription's, a budget's and a conversation's, and errors that cannot heal."""

from __future__ import annotations

import json
import re
import time

from formats import Json, Step
from model_mock import shell
from trial import KEY, PATIENCE, Trial, wait_for


def reset(trial: Trial) -> None:
    """The run waits for the time at which a subscription's limit ends, and shows it."""
    trial.mock.resets_at = int(time.time()) // 60 * 60 + 3 * 3600
    if trial.name == "claude":
        trial.env |= {"CLAUDE_CODE_OAUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": trial.url}
        trial.configure()
    trial.start()
    wait_for("a fault", lambda: bool(trial.faults()))
    assert trial.faults("retry_after")[0], trial.faults("message")
    wait_for("the wait to show", lambda: b"waiting until" in trial.ferry("status"))
    shown = re.findall(r"(\d\d:\d\d) UTC for it's server", trial.ferry("status").decode())
    rounded = [time.gmtime(trial.mock.resets_at + seconds) for seconds in (0, 60)]
    assert shown[0] in [time.strftime("%H:%M", it) for it in rounded], shown


def unknown_model(trial: Trial) -> None:
    trial.mock.mode = "404"
    run = trial.start()
    wait_for("a fault", lambda: bool(trial.faults()))
    assert "no such model" in trial.faults("message")[0].splitlines()[0], trial.faults("message")
    assert run.wait(PATIENCE) == 3, "it is asked at once"


def budget(trial: Trial) -> None:
    """A model that never ends its task is stopped at a limit in dollars."""
    rounds = iter(range(10**6))
    trial.mock.decide = lambda request: shell(request, f"echo {next(rounds)}") or Step("Yes.")
    limit = "[budget.task]\nusd = 0.15"
    if trial.name == "claude":
        trial.configure('key_env = "MOCK_KEY"', f'url = "{trial.url}"', limit)
    else:
        trial.configure_key(limit)
    assert trial.start().wait(PATIENCE) == 3
    status = trial.ask("status")
    assert status["escalations"][0]["subject"]["kind"] == "budget", status
    assert 0.15 <= status["spend"]["usd"] < 0.5 and not trial.faults(), status["spend"]


def long_talk(trial: Trial) -> None:
    """A task outgrows `context` twice, with no request refused and most of the input cached."""
    mock, rounds, summaries = trial.mock, iter(range(40)), []

    def decide(request: Json) -> Step | None:
        if "about to be replaced" in json.dumps(request):
            summaries.append(request)
            return Step("I printed zeros.")
        number = next(rounds, None)
        return None if number is None else shell(request, f"printf %01500d {number}")

    mock.decide, mock.thinks = decide, True
    trial.configure_key("context = 10000")
    trial.start()
    wait_for("forty steps", lambda: mock.stalled.is_set() or bool(mock.bad_requests))
    assert not mock.bad_requests and len(summaries) == 2, (mock.bad_requests, len(summaries))
    share = sum(it.cached for it in mock.served) / sum(it.sent for it in mock.served)
    assert share > 0.8, f"only {share:.0%} of the input was cached"
