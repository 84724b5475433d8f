"""From a live recording to a session, and from a session back to a calibration."""

from hearaid.arrays import RATE, Audio
from hearaid.audio.choice import Choice
from hearaid.audio.files import open_audio
from hearaid.audio.resampled import at_rate
from hearaid.audio.samples import finite
from hearaid.fitting.audiogram import Audiogram
from hearaid.live.runtime.link import LONGEST_CALIBRATION
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.recorder import Recorded
from hearaid.settings.schema import Settings
from hearaid.workbench.session import SavedResult, Session, save_session


def write_session(settings: Settings, audiogram: Audiogram | None, choice: Choice, recorded: Recorded) -> None:
    """Make the folder of a live recording a session, which any method can replay."""
    heard = SavedResult(name=f"{settings.method} (live)", file=recorded.output, settings=settings, delay=recorded.delay)
    session = Session(
        settings=settings,
        layout=recorded.layout,
        devices=choice,
        audiogram=audiogram,
        recording=recorded.microphones,
        calibration=(recorded.calibration,) if recorded.calibration else (),
        reference=recorded.reference,
        results=(heard,),
    )
    save_session(recorded.folder, session)


def calibration_for(plan: Plan, session: Session) -> Audio | None:
    """A session's calibration, if it was recorded live from the plan's microphones."""
    live = session.calibration and any(result.delay for result in session.results)
    if not (live and session.devices and session.devices.input == plan.input.key):
        return None
    source = at_rate(open_audio(session.calibration), RATE)
    if session.layout != plan.whole_layout or source.channels != len(plan.whole_layout):
        return None
    return finite(source.read(max(source.samples - LONGEST_CALIBRATION * RATE, 0), source.samples))
