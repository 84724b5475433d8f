"""Scores of an output against the clean target."""
