"""Processes, rings and devices: what keeps the chain and the learner running in real time."""
