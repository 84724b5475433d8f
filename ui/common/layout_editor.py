"""Assigning channels to microphones."""

from collections import Counter
from collections.abc import Sequence

from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QWidget

from hearaid.array.layout import Layout, Microphone, head_layout
from hearaid.array.layouts import save_layout
from hearaid.errors import InputError
from hearaid_ui.common import dialogs
from hearaid_ui.common.widgets import Banner, button, column, combo, label, named, row

_ROLES = {
    **{microphone.name.capitalize(): microphone for microphone in head_layout(phone=0).microphones},
    "Phone": Microphone(name="phone", side="phone"),
    "Not on the head": Microphone(name="microphone", side="array"),
}
_ROWS = 8


class LayoutEditor(QDialog):
    """After it is accepted, `edited` is the new layout. `origins` names each channel's file."""

    def __init__(self, parent: QWidget, layout: Layout, origins: Sequence[str] = ()) -> None:
        super().__init__(parent)
        self.setWindowTitle("Channels and microphones")
        self.edited = layout
        self.banner = Banner()
        self.roles = [combo(f"Microphone on channel {number + 1}") for number in range(len(layout))]
        grid = QGridLayout()
        grid.setHorizontalSpacing(14)
        places = [(role.side, role.place) for role in _ROLES.values()]
        for index, (box, microphone) in enumerate(zip(self.roles, layout.microphones, strict=True)):
            box.addItems(list(_ROLES))
            box.setMinimumContentsLength(14)
            on_ear = microphone.side in ("left", "right")
            box.setCurrentIndex(places.index((microphone.side, microphone.place if on_ear else "front")))
            origin = f"  ({origins[index][-24:]})" if len(set(origins)) > 1 else ""
            block, line = divmod(index, _ROWS)
            grid.addWidget(label(f"Channel {index + 1}{origin}"), line, 2 * block)
            grid.addWidget(box, line, 2 * block + 1)
            grid.setColumnStretch(2 * block + 1, 1)
        self.name = named(QLineEdit(placeholderText="A name, to keep it for other recordings"), "Layout name")
        self.use = button("Use", self._use, "primary")
        self.use.setDefault(True)
        ending = row(None, button("Cancel", self.reject), self.use)
        self.setLayout(column(self.banner, grid, row(label("Save as"), self.name), ending, margin=14, spacing=12))
        self.setMinimumWidth(380)

    def _use(self) -> None:
        name = self.name.text().strip()
        try:
            layout = Layout(name=name or "custom", microphones=self._microphones())
            if name:
                if not dialogs.may_replace(self, "Save the layout", "layout", name):
                    return
                save_layout(layout)
        except InputError as error:
            self.banner.error(str(error))
            return
        self.edited = layout
        self.accept()

    def _microphones(self) -> tuple[Microphone, ...]:
        microphones, counts = [], Counter[str]()
        for role in (_ROLES[box.currentText()] for box in self.roles):
            counts[role.name] += 1
            if role.side in ("phone", "array"):
                role = role.model_copy(update={"name": f"{role.name} {counts[role.name]}"})
            elif counts[role.name] > 1:
                raise InputError(f"The {role.name} microphone is on more than one channel.")
            microphones.append(role)
        return tuple(microphones)
