"""Simulated rooms and conversations."""
