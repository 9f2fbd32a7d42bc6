"""The paper's experiments. Run one again and it goes on from its last finished trial."""

from functools import partial
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from pers.experiments.conducting import Experiment, embeddings_for, rank_variants, tabulate
from pers.experiments.data import Data, embed, keep_latest
from pers.experiments.plan import Plan
from pers.experiments.trials import Lab
from pers.flows import artifacts
from pers.flows.parameters import DEFAULT_SETTINGS, resolve
from pers.flows.steps import step
from pers.names import TableFormat
from pers.reports.experiment import describe, write_experiment
from pers.settings import Settings

copy_data = step(keep_latest, "copy the dataset")
embed_code = step(embed, "embed code")
run_trial = step(Lab.run, "run a trial")
write_results = step(write_experiment, "write tables and plots")


@flow(name="experiment", persist_result=False)
def experiment(workspace: Path, plan: Plan, settings: Settings = DEFAULT_SETTINGS) -> Experiment:
    """Train and compare models on a copy of the data. No version is made or changed.

    Args:
        workspace: The folder that holds one judge's data and models.
        plan: Which experiment, with which models, seeds and encoders.
        settings: The dataset, the split, and what the models have in common.
    """
    space, settings = resolve(workspace, settings)
    with artifacts.reporting():
        data = Data.open(space, plan.data) if plan.data else copy_data(space, settings)
        lab = Lab(data, settings)
        embeddings = embeddings_for(data, plan, settings, embed_code)
        entries = rank_variants(plan, settings, embeddings, partial(run_trial, lab))
        result = tabulate(lab, plan, entries)
        write_results(result)
        create_markdown_artifact(describe(result, TableFormat.MARKDOWN), key=plan.kind.value)
    return result
