"""`hearaid listen --from-file`."""

import argparse
from collections.abc import Callable, Iterator

from hearaid.arrays import Audio
from hearaid.audio.files import open_audio
from hearaid.audio.full_scale import output_level, write_result
from hearaid.audio.resampled import at_rate
from hearaid.audio.writing import check_output
from hearaid.cli import options
from hearaid.errors import InputError
from hearaid.fitting.levels import FULL_SCALE_DB, file_levels
from hearaid.live.stream import Stream
from hearaid.offline.job import check_samples, make_job
from hearaid.workbench.compare import compare
from hearaid.workbench.recordings import Recording, one_recording
from hearaid.workbench.table import Row, as_text
from hearaid.workbench.variants import made_elsewhere


def run(args: argparse.Namespace) -> int:
    scene = _take_from_folder(args)
    if args.out is None:
        raise InputError("--from-file needs -o, the file to write.")
    if args.noise is None and args.noise_span is None:
        raise InputError("--from-file needs --noise, the calibration: a recording of the noise alone.")
    settings = options.settings_from(args)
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

    stream = Stream(
        rate,
        job.layout,
        noise,
        realtime=False,
        preset=settings,
        audiogram=audiogram,
        levels=levels,
        phone_delay_ms=args.phone_delay,
    )

    def heard(progress: Callable[[float], None]) -> Iterator[Audio]:
        for index, block in enumerate(mixture.blocks(rate)):
            yield stream.process(block)
            progress(min((index + 1) / mixture.seconds, 1))

    with options.progress_bar("Listening") as progress:
        level, said = output_level(
            write_result(args.out, heard(progress), rate, mixture.samples, args.force), full_scale_db
        )
    report = {"method": settings.method, **stream.report, "output_full_scale_db": level}
    report["warnings"] = [*source.notes, *(() if job.noise is None else job.noise.notes), *report["warnings"], *said]
    rows = _scored(scene, args, stream.delay) if scene else []
    report["scores"] = rows[-1].figures if rows else None
    if args.json:
        facts = {"output": args.out, "rate": rate, "seconds": mixture.seconds, "layout": job.layout.name}
        options.print_json(facts | report | {"fitted": audiogram is not None})
        return 0
    options.print_warnings(report)
    print(f"Listened to {mixture.seconds:.1f} s with {report['method']} and the layout {job.layout.name}.")
    print(f"Wrote {args.out}, which lags the input by {stream.delay} samples ({report['delay_ms']:.1f} ms).")
    if rows:
        print(f"\n{as_text(rows)}" + "\n\nThe scores are of the sound after the fitting." * bool(audiogram))
    return 0


def _take_from_folder(args: argparse.Namespace) -> Recording | None:
    """A scene's or a session's folder gives what the options leave open. It is returned if it can be scored."""
    if not (args.from_file[0].is_dir() and (scene := one_recording(args.from_file))):
        return None
    if scene.error:
        raise InputError(scene.error)
    stored = scene.keywords | options.noise_from(args)
    args.from_file, args.layout = scene.files, args.layout or stored["layout"]
    args.noise, args.noise_span = stored["noise"], stored.get("noise_span")
    if args.out and stored["reference"]:
        check_output(args.out, [stored["reference"]], force=args.force)
    return scene.given({"layout": args.layout}) if stored["reference"] else None


def _scored(scene: Recording, args: argparse.Namespace, delay: int) -> list[Row]:
    return compare(scene, made_elsewhere([args.out], delay))[0]
