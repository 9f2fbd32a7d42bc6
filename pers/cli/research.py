"""`pers experiment` and `pers explain`."""

import os
from typing import Annotated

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
from pers.errors import PersError
from pers.experiments import Kind
from pers.names import ModelName

app = typer.Typer()


@app.command()
def experiment(
    kind: Annotated[Kind, typer.Argument(help="The paper's Table 3, Figure 3 or Figure 4.")],
    sources: Sources = None,
    models: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The first is the reference.")
    ] = None,
    encoders: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Compare encoders: none,syntax,NAME.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many seeds.")] = 3,
    grid: Annotated[
        bool, typer.Option("--grid", help="Tune on validation targets: 27 trials a model.")
    ] = False,
    data: Annotated[
        str | None, typer.Option(metavar="NAME", help="Go on with an earlier experiment's data.")
    ] = None,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run one of the paper's experiments. It resumes, and leaves the current version alone."""
    from pers.experiments.plan import Plan
    from pers.settings.loading import load_settings
    from pers.workspace import Workspace

    if data and (sources or dataset):
        raise PersError("`--data` names data that is already kept. Give no source or `--dataset`.")
    settings = load_settings(config, [*(overrides or ()), *[f"dataset={dataset}"] * bool(dataset)])
    plan = Plan(
        kind=kind,
        models=tuple(map(_model, _listed(models))),
        encoders=_listed(encoders),
        seeds=seeds,
        grid=grid,
        data=data,
    )
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    from pers.experiments.data import load_sources

    space = Workspace(workspace)
    if sources:
        load_sources(space, sources, settings)
    from pers.flows import experiments
    from pers.reports.experiment import describe

    result = experiments.experiment(space.root, plan, settings.model_copy(update={"sources": ()}))
    if as_json:
        print_json(result)
    else:
        print(describe(result), f"Tables and plots: {result.path}", sep="\n\n")


def _listed(values: list[str] | None) -> tuple[str, ...]:
    names = (name.strip() for value in values or () for name in value.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def _model(name: str) -> ModelName:
    if name.lower() not in list(ModelName):
        raise PersError(f"There is no model {name!r}. Choose from {', '.join(ModelName)}.")
    return ModelName(name.lower())
