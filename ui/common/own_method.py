"""Choosing a function of one's own as the method."""

from PySide6.QtWidgets import QInputDialog, QWidget

from hearaid.settings.names import OwnCode, asked_for
from hearaid_ui.common import dialogs

_TITLE = "Your own function"


def ask_for_function(parent: QWidget) -> str:
    """Empty if the user gave none."""
    text, agreed = QInputDialog.getText(parent, _TITLE, "MODULE:FUNCTION, or FILE.py:FUNCTION. Its code will be run.")
    if agreed and isinstance(asked_for(text), OwnCode):
        return text
    if agreed:
        dialogs.tell(parent, _TITLE, "Give the module or the file, a colon and the function, as in mine.py:enhance.")
    return ""
