"""`hearaid listen --from-file`."""

import argparse
from collections.abc import Callable, Iterator

from hearaid.arrays import Audio
from hearaid.audio.files import open_audio
from hearaid.audio.full_scale import output_level, write_result
from hearaid.audio.resampling import at_rate
from hearaid.audio.writing import check_output
from hearaid.cli import options
from hearaid.errors import InputError
from hearaid.fitting.levels import FULL_SCALE_DB, file_levels
from hearaid.live.clock import SimulatedClock
from hearaid.offline.job import check_samples, make_job
from hearaid.settings.presets import changed


def run(args: argparse.Namespace) -> int:
    if args.out is None:
        raise InputError("--from-file needs -o, the file to write.")
    if args.noise is None and args.noise_span is None:
        raise InputError("--from-file needs --noise, the calibration: a recording of the noise alone.")
    # A file cannot hear what is played, so there is no feedback to cancel.
    settings = changed(options.settings_from(args), fitting={"cancel_feedback": False})
    source = open_audio(args.from_file)
    job = make_job(settings, source, args.layout, open_audio(args.noise) if args.noise else None, args.noise_span)
    audiogram = options.audiogram_from(args)
    full_scale_db = FULL_SCALE_DB if args.full_scale_db is None else args.full_scale_db
    levels = file_levels(full_scale_db)
    check_output(args.out, (*args.from_file, *(args.noise or ())), force=args.force)
    mixture, rate = job.mixture, job.mixture.rate
    check_samples(mixture, "The recording")
    if job.noise is None:
        noise = mixture.read(*(round(rate * time) for time in job.noise_span or ()))
    else:
        check_samples(job.noise, "The calibration")
        noise = at_rate(job.noise, rate).read()

    clock = SimulatedClock(rate, job.layout, settings, noise, audiogram, levels, args.phone_delay)

    def heard(progress: Callable[[float], None]) -> Iterator[Audio]:
        for index, block in enumerate(mixture.blocks(rate)):
            yield clock.process(block)
            progress(min((index + 1) / mixture.seconds, 1))

    with options.progress_bar("Listening") as progress:
        level, said = output_level(
            write_result(args.out, heard(progress), rate, mixture.samples, args.force), full_scale_db
        )
    report = {"method": settings.method, **clock.report, "output_full_scale_db": level}
    report["warnings"] = [*source.notes, *(() if job.noise is None else job.noise.notes), *report["warnings"], *said]
    if args.json:
        facts = {"output": args.out, "rate": rate, "seconds": mixture.seconds, "layout": job.layout.name}
        options.print_json(facts | report | {"fitted": audiogram is not None})
        return 0
    options.print_warnings(report)
    print(f"Listened to {mixture.seconds:.1f} s with {report['method']} and the layout {job.layout.name}.")
    print(f"Wrote {args.out}, which lags the input by {clock.delay} samples ({report['delay_ms']:.1f} ms).")
    return 0
