"""Repeat the experiments of Une et al., section 4: `python -m benchmarks.reproduce_une`.

It needs the `peers` group and ../shared/sources, and rewrites the tables and figures of reports/reproduction-une.md.
"""

from itertools import chain, product

from benchmarks.dummy_head import page
from benchmarks.dummy_head.trials import DISTANCES, SNRS, run_trial
from benchmarks.resuming import options, results


def main() -> None:
    args = options(__doc__, 30, "scenes at each distance and SNR; the paper has 30 runs", page.PAGE)
    jobs = list(product(range(args.trials), DISTANCES, SNRS))
    page.write(list(chain(*results(lambda *job: list(run_trial(*job)), jobs, args.resume))), args.page)


if __name__ == "__main__":
    main()
