"""Repeat the experiments of Bando et al., section V: `python -m benchmarks.reproduce_bando`.

It needs the `peers` group and ../shared/sources, and rewrites the tables and figures of reports/reproduction-bando.md.
"""

from itertools import product

from benchmarks.hose import page
from benchmarks.hose.contenders import contenders, measure
from benchmarks.hose.scenes import CONDITIONS, SNRS
from benchmarks.resuming import options, results


def main() -> None:
    args = options(__doc__, 12, "scenes in each condition; the paper has 24", page.PAGE)
    jobs = [
        (trial, condition, snr, name)
        for trial, condition, snr in product(range(args.trials), CONDITIONS, SNRS)
        for name in contenders(trial, snr)
    ]
    page.write(results(measure, jobs, args.resume), args.page)


if __name__ == "__main__":
    main()
