"""A recording through the live engine on the simulated clock, as a result like any other."""

from collections.abc import Callable

from hearaid.audio.resampled import at_rate
from hearaid.audio.source import Excerpt, Source
from hearaid.audio.spool import Spool
from hearaid.errors import InputError
from hearaid.offline.job import Job


def listened(job: Job, progress: Callable[[float], None]) -> tuple[Source, int, list[str]]:
    """The ears' sound with no fitting or volume, its delay in samples, and warnings.

    The delay is taken out, so the sound ends that much before the recording.
    """
    from hearaid.live.stream import Stream

    mixture, rate, noise = Excerpt(job.mixture, 0, job.samples), job.mixture.rate, None
    if job.noise is not None:
        noise = at_rate(job.noise, rate).read()
    elif job.noise_span:
        noise = mixture.read(*(round(rate * time) for time in job.noise_span))
    stream = Stream(rate, job.layout, noise, realtime=False, preset=job.settings)
    if stream.delay >= job.samples:
        raise InputError(f"The recording is shorter than the delay, {stream.delay / rate:.3f} s.")
    sound = Spool(rate, 2)
    for block in mixture.blocks(rate):
        progress(sound.samples / job.samples)
        sound.append(stream.process(block))
    return Excerpt(sound, stream.delay, job.samples), stream.delay, [*mixture.notes, *stream.report["warnings"]]
