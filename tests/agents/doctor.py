"""`ferry doctor` on a real agent program."""

from __future__ import annotations

import json

from trial import Trial, processes


def live(trial: Trial) -> None:
    """The handshake asks no model, and the live task does."""
    checks = {it["name"]: it for it in trial.ask("doctor")["checks"]}
    assert "cargo work" in checks["agent it"]["message"], checks
    assert trial.mock.connections == 0, "the free checks reach no server"

    report = json.loads(trial.ferry("doctor", "--agent=it", "--live", "--json"))
    assert report["checks"][-1]["name"] == "live task" and trial.mock.calls == 1, report
    assert report["spend"]["tokens"] >= 1000 and report["spend"]["usd"] > 0, report
    assert trial.mock.connections > 0 and not processes()
