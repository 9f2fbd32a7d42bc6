"""Prefect wiring. The work itself is done in `pers`, which runs without Prefect."""
