"""Thin commands. Each imports its libraries when it runs, so that start-up stays quick."""
