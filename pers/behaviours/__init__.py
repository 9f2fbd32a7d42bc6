"""Detecting what programs do from their syntax trees, after Wang et al. (2020)."""
