"""The metrics that can be asked for. The command line's help and the window read this, so it loads little."""

from collections.abc import Iterable
from importlib.util import find_spec

from hearaid.errors import InputError

USUAL = ("sdr", "sir", "sar", "si_sdr", "estoi")
FROM_CLARITY = ("haspi", "hasqi", "mbstoi", "mbstoi_loss")
METRICS = (*USUAL, "levels", "ild", "itd", *FROM_CLARITY)
NO_CLARITY = (
    "HASPI, HASQI and MBSTOI come from pyclarity. Get it with `pip install --no-deps pyclarity pyyaml`,"
    " or start with `python3 start.py --extra clarity hearaid`."
)


def has_clarity() -> bool:
    return bool(find_spec("clarity") and find_spec("yaml"))


def chosen_metrics(names: Iterable[str]) -> tuple[str, ...]:
    """As people type them, with `all` for every one."""
    wanted = {each for name in names for each in name.lower().replace("-", "_").replace(",", " ").split()}
    if unknown := sorted(wanted - {*METRICS, "all"}):
        raise InputError(f"There is no metric {unknown[0]!r}; choose from {', '.join(METRICS)} or all.")
    chosen = tuple(name for name in METRICS if {name, "all"} & wanted)
    if set(chosen) & set(FROM_CLARITY) and not has_clarity():
        raise InputError(NO_CLARITY)
    return chosen
