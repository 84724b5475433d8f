"""Running a batch on all the cores. Running it again resumes it.

Jobs run in threads: the kernels, the transforms and the decoders release the interpreter's lock, and threads cost no
start-up and cannot outlive the program.
"""

import hashlib
import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hearaid.api import enhance
from hearaid.array.layouts import load_layout
from hearaid.audio.files import open_audio
from hearaid.children import workers_that_fit
from hearaid.errors import Cancelled, InputError
from hearaid.fitting.reader import given_audiogram
from hearaid.folders import make_folder
from hearaid.methods.registry import declared, method_version
from hearaid.offline.job import files_of
from hearaid.outputs import is_own
from hearaid.settings.presets import settings_for
from hearaid.settings.schema import Settings
from hearaid.storage import identity
from hearaid.versions import code_version
from hearaid.workbench.jobs import BatchJob, BatchOutcome

_POLL_SECONDS = 0.1


def run_batch(
    jobs: Sequence[BatchJob],
    *,
    progress: Callable[[float], None] = lambda fraction: None,
    report: Callable[[BatchOutcome], None] = lambda outcome: None,
    workers: int | None = None,
    **options: Any,
) -> list[BatchOutcome]:
    """Enhance each job with `options`, the keywords of `hearaid.enhance`, and return how each ended.

    A job whose result is up to date is skipped, and one that fails does not stop the others. `progress` gets the
    fraction of the work done, and `report` each change of a job's state. Both are called on the caller's thread, and
    may raise `Cancelled`.
    """
    options = _checked(options)
    for folder in {job.output.parent for job in jobs}:
        make_folder(folder)
    outcomes, weights = {}, {}
    for index, job in enumerate(jobs):
        progress(0.0)
        noted = job.stamp()
        if _facts(job, options).items() <= noted.items() and is_own(job.output):
            outcomes[index] = BatchOutcome(index, job, "skipped", 1.0)
            report(outcomes[index])
        else:
            weights[index] = 1 + sum(identity(path)[0] for path in job.inputs)

    events: queue.SimpleQueue[BatchOutcome] = queue.SimpleQueue()
    stop, total, done = threading.Event(), sum(weights.values()), 0.0
    workers = min(workers or workers_that_fit(), len(weights)) or 1
    with ThreadPoolExecutor(workers) as pool:
        try:
            for index in weights:
                outcomes[index] = BatchOutcome(index, jobs[index], "waiting")
                pool.submit(_run, outcomes[index], options, events.put, stop)
            left = len(weights)
            while left:
                with suppress(queue.Empty):
                    event = events.get(timeout=_POLL_SECONDS)
                    done += weights[event.index] * (event.fraction - outcomes[event.index].fraction)
                    outcomes[event.index] = event
                    left -= event.state != "running"
                    report(event)
                progress(min(done / total, 1.0))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [outcomes[index] for index in range(len(jobs))]


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """A mistake in what all jobs share is reported once, before any of them starts."""
    options = {key: value for key, value in options.items() if value is not None}
    preset = options.pop("preset", None)
    changes = {key: options.pop(key) for key in Settings.model_fields if key in options}
    options["preset"] = settings_for(preset, **changes)
    declared(options["preset"].method)
    if "noise" in options:
        open_audio(options["noise"])
    if loss := given_audiogram(options.get("audiogram"), options.pop("listener", None)):
        options["audiogram"] = loss
    if isinstance(options.get("layout"), str | os.PathLike) and str(options["layout"]).casefold() != "array":
        options["layout"] = load_layout(options["layout"])
    return options


def _options_for(job: BatchJob, options: dict[str, Any]) -> dict[str, Any]:
    """What the user gave comes before what came with the recording."""
    return {key: value for key, value in job.options.items() if key != "noise" or "noise_span" not in options} | options


def _run(
    waiting: BatchOutcome, options: dict[str, Any], send: Callable[[BatchOutcome], None], stop: threading.Event
) -> None:
    job, last = waiting.job, -1.0

    def progress(fraction: float) -> None:
        nonlocal last
        if stop.is_set():
            raise Cancelled
        if fraction >= last + 0.01:
            last = fraction
            send(replace(waiting, state="running", fraction=fraction))

    try:
        progress(0.0)
        facts = _facts(job, options)
        # The name is claimed first. After a kill, the next run then knows that a file of that name is its own.
        job.write_stamp()
        result = enhance(list(job.inputs), output=job.output, progress=progress, **_options_for(job, options))
        job.write_stamp(**facts)
        send(replace(waiting, state="done", fraction=1.0, report=result.report))
    except Exception as error:
        message = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        send(replace(waiting, state="failed", fraction=1.0, error=message))
        if not job.output.exists():
            job.remove_stamp()


def _facts(job: BatchJob, options: dict[str, Any]) -> dict[str, str]:
    """For the stamp. They change whenever the result would."""
    options = _options_for(job, options)
    files = [*job.inputs, *job.options.values(), *files_of(options.pop("noise", None))]
    facts = [identity(path) for path in files], sorted(options.items()), method_version(options["preset"].method)
    return {"made_from": hashlib.sha256(repr(facts).encode()).hexdigest(), "code": code_version()}
