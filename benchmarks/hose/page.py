"""The figures, and the generated parts of reports/reproduction-bando.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.hose.baselines import BASELINES
from benchmarks.hose.claims import ALL, CLAIMS, DOOR, OPEN, Results, differences
from benchmarks.hose.contenders import METHODS, VARIANT_SNRS, VARIANTS
from benchmarks.hose.scenes import SNRS
from benchmarks.reporting import filled, interval, spread, table, verdict
from hearaid.storage import atomic

PAGE = Path(__file__).resolve().parents[1] / "reports" / "reproduction-bando.md"
_CONTENDERS = [*METHODS, *BASELINES]


def write(results: Results, page: Path) -> None:
    """Write the figures beside `page`, and `page` itself with its text around fresh tables."""
    scenes = len(differences(results, "VB-RNTF", "input"))
    size = f"This page shows `--trials {scenes // len(ALL)}`: {scenes} scenes, each at {len(SNRS)} SNRs."
    parts = {"size": size, "claims": _claims(results), "methods": _methods(results), "variants": _variants(results)}
    (page.parent / "figures").mkdir(parents=True, exist_ok=True)
    for name, figure in (("methods", _methods_figure(results)), ("variants", _variants_figure(results))):
        with atomic(page.parent / "figures" / f"bando-{name}.png") as scratch:
            figure.savefig(scratch, dpi=100)
    with atomic(page) as scratch:
        scratch.write_text(filled(PAGE.read_text("utf-8"), parts), "utf-8")


def _claims(results: Results) -> str:
    rows = []
    for claim in CLAIMS:
        values = differences(results, claim.first, claim.second, claim.conditions, claim.snrs)
        judged = verdict(values, claim.least, claim.most)
        rows.append([claim.text, spread(values, 2), interval(values, 2), str(len(values)), judged])
    claims = table(["Claim", "Difference (dB)", "95 % interval", "Scenes", "Verdict"], rows)
    lowest = []
    for snr in SNRS:
        shades = [row["shade"] for row in results if (row["name"], row["snr"]) == ("VB-RNTF", snr) and "shade" in row]
        lowest.append(f"{sum(shade < 1 for shade in shades)} of {len(shades)} at {snr:+d} dB")
    shown = "The paper shows that the microphones behind the door get the lowest gains"
    return f"{claims}\n\n{shown}. With VB-RNTF that held in {', '.join(lowest)}."


def _methods(results: Results) -> str:
    rows = [
        [name, place, *(spread(differences(results, name, "input", conditions, [snr])) for snr in SNRS)]
        for place, conditions in (("open", OPEN), ("door", DOOR))
        for name in _CONTENDERS
    ]
    return table(["Method", "Conditions", *(f"{snr:+d} dB" for snr in SNRS)], rows)


def _variants(results: Results) -> str:
    rows = [
        [name, *(spread(differences(results, name, "VB-SRNTF", conditions)) for conditions in (OPEN, DOOR))]
        for name in VARIANTS
    ]
    return table(["Variant", "Open", "Door"], rows)


def _methods_figure(results: Results) -> Figure:
    figure = Figure((12, 4), layout="constrained")
    for axes, condition in zip(figure.subplots(1, len(ALL), sharey=True), ALL, strict=True):
        for name in _CONTENDERS:
            gains = [differences(results, name, "input", [condition], [snr]).mean() for snr in SNRS]
            axes.plot(SNRS, gains, "o-" if name in METHODS else "s--", markersize=3, label=name)
        axes.set(title=condition, xlabel="SNR at the tip (dB)", xticks=SNRS)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("SDR gain (dB)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _variants_figure(results: Results) -> Figure:
    figure = Figure((9, 5.5), layout="constrained")
    for axes, snr in zip(figure.subplots(1, len(VARIANT_SNRS), sharey=True), VARIANT_SNRS, strict=True):
        for shift, place, conditions in ((-0.15, "open", OPEN), (0.15, "door", DOOR)):
            values = np.array([differences(results, name, "VB-SRNTF", conditions, [snr]) for name in VARIANTS])
            rows = np.arange(len(VARIANTS)) + shift
            axes.errorbar(values.mean(1), rows, xerr=values.std(1, ddof=1), fmt="o", markersize=4, label=place)
        axes.axvline(0, color="grey", linewidth=1)
        axes.set(title=f"SNR {snr:+d} dB", xlabel="SDR against VB-SRNTF (dB)")
        axes.grid(alpha=0.3)
    figure.axes[0].set_yticks(range(len(VARIANTS)), list(VARIANTS))
    figure.axes[0].invert_yaxis()
    figure.axes[0].legend(loc="lower left")
    return figure
