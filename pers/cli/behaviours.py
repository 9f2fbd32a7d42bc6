"""`pers behaviours`."""

import typer

app = typer.Typer(help="Detect behaviours in programs.", no_args_is_help=True)
