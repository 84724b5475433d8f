"""What a session's or a scene's folder gives to `hearaid.enhance`."""

from pathlib import Path
from typing import Any

from hearaid.errors import InputError
from hearaid.scenes.contents import scene_files
from hearaid.workbench.session import is_session, open_session


def recording_in(path: Path) -> tuple[list[Path], dict[str, Any]]:
    """The recording's files and the keywords that go with them. Any other path is taken as the recording itself.

    A session's audiogram is left out: a fitting applies only when it is asked for.
    """
    if is_session(path):
        session = open_session(path)
        if not session.recording:
            raise InputError(f"The session in {path} has no recording.")
        return list(session.recording), {
            "noise": list(session.calibration) or None,
            "noise_span": session.noise_span,
            "reference": session.reference,
            "turn_taking": session.turn_taking,
            "layout": session.layout,
            "preset": session.settings,
        }
    if scene := scene_files(path):
        return [scene.mixture], {"noise": [scene.calibration], "reference": scene.target, "layout": scene.layout}
    return [path], {}
