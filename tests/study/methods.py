"""Cheap methods, which other processes can import."""

import os
from pathlib import Path


def mean(mixture, noise, *, layout, share=0.5):
    ears = mixture[:, layout.ears]
    return (1 - share) * ears + share * ears[:, ::-1]


def counted(mixture, noise):
    """It adds a letter to the file that CALLS names."""
    with Path(os.environ["CALLS"]).open("a") as file:
        file.write("x")
    return mixture[:, [0, -1]]


def crashing(mixture, noise):
    if len(mixture) == 12345:
        os._exit(1)
    return mixture[:, [0, -1]]
