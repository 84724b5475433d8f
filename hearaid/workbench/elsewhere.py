"""Sound that was made elsewhere, brought into step with its recording."""

from pathlib import Path

from hearaid.audio.files import open_audio
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import Channels, Excerpt, Source
from hearaid.errors import InputError
from hearaid.offline.job import Job, check_samples

_MOST_MISSING_SECONDS = 0.5


def aligned(file: Path, job: Job, target: Source, delay: int | None = None) -> tuple[Source, int, list[str]]:
    """The file in stereo at the recording's rate and with its delay taken out, that delay, and warnings.

    A `delay` that is given is in the file's samples, and the one returned is in the recording's.
    """
    from hearaid.metrics.delay import LONGEST_SECONDS, find_delay

    source, rate = open_audio(file), job.mixture.rate
    check_samples(source, str(file))
    if source.channels not in (1, 2, job.mixture.channels):
        raise InputError(f"{file} has {source.channels} channels; give the left and right ear, or one channel.")
    sound = at_rate(Channels(source, job.layout.ears if source.channels > 2 else [0, source.channels - 1]), rate)
    said = list(source.notes)
    delay = find_delay(target, sound) if delay is None else round(delay * rate / source.rate)
    if delay is None:
        delay = 0
        said.append(f"The talker was not found in {file.name} within {LONGEST_SECONDS:g} s, so no delay was taken out.")
    samples = min(job.samples, sound.samples - delay)
    if samples <= 0 or sound.seconds + max(-delay, 0) / rate < job.seconds - _MOST_MISSING_SECONDS:
        raise InputError(f"{file} lasts {source.seconds:.2f} s but the recording {job.seconds:.2f} s.")
    return Excerpt(sound, delay, delay + samples), delay, said
