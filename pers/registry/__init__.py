"""Versions: training a candidate, the gate, publishing, rollback and recommending."""
