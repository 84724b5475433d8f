"""Time everything: `python -m benchmarks.everything [--full]`.

The default takes about five minutes on two cores. `--full` fills the whole grid, and takes about an hour.
The peers come from the `peers` group, and are left out if it is not installed.
"""

from benchmarks.everything.run import main

if __name__ == "__main__":
    main(__doc__)
