"""Questions to the user. File dialogs start in the folder last used."""

import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from hearaid.audio.files import AUDIO_ENDINGS
from hearaid.settings.shelf import Shelf
from hearaid_ui.common.state import AppState

# Some systems' dialogs tell upper case from lower.
AUDIO = f"Audio ({' '.join(f'*{ending} *{ending.upper()}' for ending in AUDIO_ENDINGS)});;All files (*)"
_BRIEF = QFileDialog.Option.HideNameFilterDetails


def _folder(state: AppState) -> Path:
    return Path(str(state.remembered.value("folder", str(Path.home()))))


def _chosen(state: AppState, name: str) -> Path | None:
    if not name:
        return None
    state.remembered.setValue("folder", str(Path(name).parent))
    return Path(name)


def open_files(parent: QWidget, state: AppState, title: str, kinds: str = AUDIO) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(_folder(state)), kinds, options=_BRIEF)
    return [path for name in names if (path := _chosen(state, name))]


def open_file(parent: QWidget, state: AppState, title: str, kinds: str = AUDIO) -> Path | None:
    return _chosen(state, QFileDialog.getOpenFileName(parent, title, str(_folder(state)), kinds, options=_BRIEF)[0])


def open_folder(parent: QWidget, state: AppState, title: str) -> Path | None:
    return _chosen(state, QFileDialog.getExistingDirectory(parent, title, str(_folder(state))))


def save_file(parent: QWidget, state: AppState, title: str, suggestion: str, kinds: str = "") -> Path | None:
    """A name whose ending is none of `kinds` gets that of the chosen kind."""
    name, kind = QFileDialog.getSaveFileName(parent, title, str(_folder(state) / suggestion), kinds)
    path, endings = _chosen(state, name), re.findall(r"\*(\.\w+)", f"{kind} {kinds}")
    if path and endings and path.suffix.lower() not in endings:
        path = path.with_name(path.name + endings[0])
        # The dialog asked about the name as typed, not about this one.
        if path.exists() and not confirm(parent, title, f"{path.name} already exists.", "Replace"):
            return None
    return path


def choose(parent: QWidget, title: str, text: str, answers: Sequence[str], reject: str = "Cancel") -> str | None:
    """One of `answers`, or None. Declining is the default."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = {box.addButton(answer, QMessageBox.ButtonRole.AcceptRole): answer for answer in answers}
    box.setDefaultButton(box.addButton(reject, QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return next((answer for each, answer in buttons.items() if each is box.clickedButton()), None)


def confirm(parent: QWidget, title: str, text: str, accept: str, reject: str = "Cancel") -> bool:
    return choose(parent, title, text, [accept], reject) is not None


def may_stop_saving(parent: QWidget) -> bool:
    return confirm(parent, "Still saving", "A save has not ended yet.", "Stop saving", "Wait")


def may_replace(parent: QWidget, title: str, kind: str, name: str) -> bool:
    """Asks if the user has a preset or a layout of this name already."""
    old = Shelf(kind).namesake(name)
    return old is None or confirm(parent, title, f"The {kind} {old.stem} already exists.", "Replace")


def tell(parent: QWidget, title: str, text: str) -> None:
    choose(parent, title, text, [], "Close")
