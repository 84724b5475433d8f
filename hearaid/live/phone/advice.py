"""What to tell the user about a phone."""

from hearaid.arrays import RATE
from hearaid.live.phone.phone import PhoneState
from hearaid.live.runtime.status import Status

CERTIFICATE_WARNING = (
    "The phone's browser will warn that the connection is not private. That is expected: this computer made its own "
    "certificate, and no authority vouches for it. The sound is still encrypted."
)
WAY_PAST_WARNING = (
    "Check that the warning names {ip}. Then in Chrome choose Advanced, and Proceed. "
    "In Safari choose Show Details, and visit this website."
)
_JITTER_MS = 25
"""The lateness is a median. A packet's own length, and the slower packets, come on top."""


def advice(phone: PhoneState, status: Status) -> list[str]:
    """The most pressing line comes first."""
    if phone.stage != "paired":
        return []
    plan, late = status.plan, status.late
    if not phone.sending:
        lines = ["No sound comes from the phone. Keep its page open, and allow the microphone."]
    elif not plan or status.phase in ("closed", "lost"):
        lines = ["The phone is ready. It joins when you calibrate or listen."]
    elif late.state != "aligned" and not plan.captured:
        lines = ["A phone cannot help with a file or a simulated room. Choose microphones as the input."]
    elif late.state != "aligned":
        lines = ["The phone is getting ready. Put it where it hears what you hear."]
    elif plan.remote and (late.late_ms or 0) + _JITTER_MS > 1000 * plan.remote.delay / RATE:
        lines = [f"The phone is too late to be heard. Let the ears wait {(late.late_ms or 0) + 50:.0f} ms or more."]
    elif status.learner.facts.get("phone_wanted") is False:
        lines = ['The phone\'s sound comes too late for this method to use. Turn on "Hear the phone too".']
    elif status.learner.facts.get("phone_used") is False and status.countdown is None:
        lines = ["The phone is not in use yet. Calibrate again to bring it in."]
    else:
        lines = []
    if phone.format and phone.format.processing:
        lines.append(f"The phone's browser keeps {' and '.join(phone.format.processing)} on, so it will help less.")
    return lines
