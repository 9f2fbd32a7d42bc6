"""The paper's experiments. Run one again and it goes on from its last finished trial."""

from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from pers.experiments.conducting import Experiment, embeddings_for, rank_variants, tabulate
from pers.experiments.data import Data, embed, keep_latest
from pers.experiments.plan import Plan
from pers.experiments.trials import Lab
from pers.flows.train import step
from pers.names import TableFormat
from pers.reports.experiment import describe, write_experiment
from pers.settings import Settings
from pers.workspace import Workspace


@flow(name="experiment", flow_run_name="{plan.kind}")
def experiment(workspace: Path, plan: Plan, settings: Settings) -> Experiment:
    space = Workspace(workspace)
    data = Data.open(space, plan.data) if plan.data else step(keep_latest)(space, settings)
    lab = Lab(data, settings)
    embeddings = embeddings_for(data, plan, settings, step(embed))
    entries = rank_variants(plan, settings, embeddings, lambda trial: step(Lab.run)(lab, trial))
    result = tabulate(lab, plan, entries)
    step(write_experiment)(result)
    create_markdown_artifact(describe(result, TableFormat.MARKDOWN), key=f"experiment-{plan.kind}")
    return result
