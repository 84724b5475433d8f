"""The head from above, with the voices round it, those that are passed, and the beam. A click chooses who is heard."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from hearaid.array.layout import head_layout
from hearaid.array.steering import DEGREES, STEP
from hearaid.arrays import Array
from hearaid.talkers import choice
from hearaid.talkers.picture import Picture, Voice
from hearaid.talkers.sector import NEAR, apart, partner_prior
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import named

# As shares of the whole radius.
_HEAD, _BEAM, _VOICES, _RIM = 0.17, 0.7, 0.82, 0.96
_BEAM_RANGE_DB = 20
_KEY_STEP = 15
HELP = (
    "Click a voice to favour it, or right-click to shut it out. The same again undoes it. "
    "Keys: the left and right arrows point, Enter favours, and Delete shuts out."
)


def direction_text(degrees: float) -> str:
    size = abs(round(degrees))
    return {0: "ahead", 180: "behind"}.get(size, f"{size}° {'left' if degrees < 0 else 'right'}")


class HeadView(QWidget):
    """The nose points up. Nothing here touches the volume: it changes only the settings of who is heard."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.picture: Picture | None = None
        self.voices: list[Voice] = []
        self.pointer = 0.0
        """The direction that the keys act on."""
        named(self, "The head from above", HELP)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumSize(scaled(110), scaled(110))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        state.settings_changed.connect(self.update)
        state.theme_changed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(220, 220)

    def show_picture(self, picture: Picture | None) -> None:
        if picture is not self.picture:
            self.picture, self.voices = picture, picture.voices() if picture else []
            self._describe()

    def _describe(self) -> None:
        said = [f"{direction_text(each.degrees)}, {'heard' if each.passed else 'turned down'}" for each in self.voices]
        voices = f"Voices: {'; '.join(said)}." if said else "No voice is found."
        self.setAccessibleDescription(f"{voices} Pointing {direction_text(self.pointer)}. {HELP}")
        self.update()

    def place(self, degrees: float, share: float = _VOICES) -> QPointF:
        angle, radius = math.radians(degrees), share * self._radius
        return QRectF(self.rect()).center() + QPointF(radius * math.sin(angle), -radius * math.cos(angle))

    def _outline(self, degrees: Array, shares: Array) -> QPolygonF:
        """`place` for many points at once."""
        angles, radii, centre = np.radians(degrees), shares * self._radius, self.place(0, 0)
        across, down = centre.x() + radii * np.sin(angles), centre.y() - radii * np.cos(angles)
        return QPolygonF(list(map(QPointF, across.tolist(), down.tolist())))

    @property
    def _radius(self) -> float:
        return min(self.width(), self.height()) / 2 - 2

    def _act(self, degrees: float, shut: bool) -> None:
        """On the voice that is near, if one is."""
        gaps = apart(np.array([voice.degrees for voice in self.voices]), degrees)
        if (gaps < _KEY_STEP).any():
            degrees = self.voices[gaps.argmin()].degrees
        self._state.set_settings((choice.shut_out if shut else choice.favour)(self._state.settings, degrees))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        offset = event.position() - self.place(0, 0)
        if _HEAD < math.hypot(offset.x(), offset.y()) / self._radius <= 1:
            shut = event.button() == Qt.MouseButton.RightButton or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._act(math.degrees(math.atan2(offset.x(), -offset.y())), bool(shut))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Its first click has acted, and the second would undo that."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, keys = event.key(), Qt.Key
        if key in (keys.Key_Left, keys.Key_Right):
            self.pointer = (self.pointer + (_KEY_STEP if key == keys.Key_Right else -_KEY_STEP) + 180) % 360 - 180
            self._describe()
        elif key not in (keys.Key_Return, keys.Key_Enter, keys.Key_Delete, keys.Key_Backspace):
            event.ignore()
        elif not event.isAutoRepeat():
            self._act(self.pointer, key in (keys.Key_Delete, keys.Key_Backspace))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_sector(painter)
            if self.picture:
                self._draw_beam(painter, self.picture)
            self._draw_head(painter)
            self._draw_choices(painter)
            for voice in self.voices:
                # Filled or hollow, so that colour is not the only sign.
                self._ink(painter, "good" if voice.passed else "muted", 2, 255 * voice.passed)
                size = self._radius * (0.045 + 0.06 * math.sqrt(voice.activity))
                painter.drawEllipse(self.place(voice.degrees), size, size)

    def _ink(self, painter: QPainter, colour: str, width: float, fill: int = 0, dashed: bool = False) -> None:
        ink = QColor(getattr(self._state.theme, colour))
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine if width else Qt.PenStyle.NoPen
        painter.setPen(QPen(ink, width, style, Qt.PenCapStyle.RoundCap))
        ink.setAlpha(fill)
        painter.setBrush(ink)

    def _draw_sector(self, painter: QPainter) -> None:
        passed = self.picture.passed if self.picture else partner_prior(self._state.settings, head_layout()) > 0
        settings = self._state.settings
        # Paler beyond the width, where only a lone voice is followed.
        within = np.abs(DEGREES) <= (settings.talkers.width_degrees if settings.direction is None else 180)
        for sector, fill in ((passed, 16), (passed & within, 28)):
            self._ink(painter, "good", 0, fill)
            edges = (DEGREES[:, None] + [-STEP / 2, STEP / 2]).ravel()
            painter.drawPolygon(self._outline(edges, _RIM * np.repeat(sector, 2)))
        self._ink(painter, "accent" if self.hasFocus() else "border", 1 + self.hasFocus())
        painter.drawEllipse(self.place(0, 0), _RIM * self._radius, _RIM * self._radius)

    def _draw_beam(self, painter: QPainter, picture: Picture) -> None:
        shares = _HEAD + (_BEAM - _HEAD) * np.clip(1 + (picture.beam_db - picture.beam_db.max()) / _BEAM_RANGE_DB, 0, 1)
        self._ink(painter, "accent", 1.5, 50)
        painter.drawPolygon(self._outline(DEGREES, shares))
        self._ink(painter, "accent", 2.5, dashed=picture.talking < 0.5)
        painter.drawLine(self.place(picture.degrees, _HEAD), self.place(picture.degrees))

    def _draw_head(self, painter: QPainter) -> None:
        size = _HEAD * self._radius
        self._ink(painter, "muted", 0, 255)
        painter.drawPolygon(QPolygonF([self.place(-25, _HEAD), self.place(0, 1.4 * _HEAD), self.place(25, _HEAD)]))
        painter.drawEllipse(self.place(0, 0), size, size)
        for side, degrees in (("left", -90), ("right", 90)):
            self._ink(painter, side, 0, 255)
            painter.drawEllipse(self.place(degrees, _HEAD), 0.18 * size, 0.36 * size)

    def _draw_choices(self, painter: QPainter) -> None:
        settings = self._state.settings
        for degrees, colour in ((settings.direction, "accent"), (settings.talkers.shut_out_degrees, "error")):
            if degrees is not None:
                self._ink(painter, colour, 4)
                painter.drawPolyline([self.place(degrees + step, _RIM) for step in range(-NEAR, NEAR + 1, STEP)])
        if (shut := settings.talkers.shut_out_degrees) is not None:
            self._ink(painter, "error", 2)
            centre, size = self.place(shut), 0.07 * self._radius
            for arm in (QPointF(size, size), QPointF(size, -size)):
                painter.drawLine(centre - arm, centre + arm)
        if self.hasFocus():
            self._ink(painter, "text", 1.5, dashed=True)
            painter.drawEllipse(self.place(self.pointer), 0.13 * self._radius, 0.13 * self._radius)
