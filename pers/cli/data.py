"""`pers ingest` and `pers stats`."""

import typer

app = typer.Typer()
