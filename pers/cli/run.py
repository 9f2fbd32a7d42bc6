"""`pers run` and `pers demo`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pers.cli.data import Sources
from pers.cli.options import (
    DEFAULT_WORKSPACE,
    ConfigOption,
    DatasetOption,
    JsonOption,
    SetOption,
    WorkspaceOption,
)
from pers.cli.terminal import print_json
from pers.names import ModelName

if TYPE_CHECKING:
    from pers.settings import Settings

app = typer.Typer()


@app.command()
def run(
    sources: Sources = None,
    dataset: DatasetOption = None,
    model: Annotated[ModelName | None, typer.Option("--model", help="Default: pers-plus.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load dumps, train a model and publish it. Needs no server."""
    from pers.settings.loading import load_settings

    named = {"dataset": dataset, "model.name": model}
    overrides = [*(overrides or ()), *(f"{key}={value}" for key, value in named.items() if value)]
    settings = load_settings(config, overrides)
    _run(workspace, settings.model_copy(update={"sources": tuple(sources or settings.sources)}), as_json)


@app.command()
def demo(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the whole pipeline on a seeded, simulated judge."""
    from pers.settings.loading import load_settings
    from pers.simulator import simulate

    settings = load_settings(config, overrides or ())
    dump = workspace / "simulated-judge.tar.gz"
    if not dump.exists():
        workspace.mkdir(parents=True, exist_ok=True)
        simulate(dump)
    _run(workspace, settings.model_copy(update={"sources": (str(dump.resolve()),)}), as_json)


def _run(workspace: Path, settings: "Settings", as_json: bool) -> None:
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    from pers.flows.retrain import retrain
    from pers.reports.summary import metrics_table
    from pers.warehouse import statistics

    outcome = retrain(workspace, settings)
    if as_json:
        print_json(outcome)
        return
    state = "promoted" if outcome.promoted else "refused"
    print(statistics.table(outcome.statistics), metrics_table(outcome), sep="\n\n", end="\n\n")
    if outcome.unchanged:
        print(f"Nothing has changed since version {outcome.version}; {outcome.current} is current.")
    else:
        print(f"Version {outcome.version} was {state}. {outcome.decision.reason}")
    print(f"Report: {outcome.report}")
