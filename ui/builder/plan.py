"""The room from above, with pieces that the mouse or the keys move."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from hearaid.scenes.spec import Point
from hearaid_ui.builder.draft import Draft
from hearaid_ui.builder.pieces import Piece, pieces
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled

HINT = (
    "Numbered squares are noises. Drag any piece, or use the arrow keys, with Shift for small steps."
    " Page Up and Page Down choose another piece."
)
_MARGINS = 40, 24
_GRIP = 18
_CENTRED = Qt.AlignmentFlag.AlignCenter
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_PAGES = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


def _grown(box: QRectF) -> QRectF:
    return QRectF(*map(scaled, (box.x(), box.y(), box.width(), box.height())))


class FloorPlan(QWidget):
    def __init__(self, state: AppState, draft: Draft) -> None:
        super().__init__()
        self._state, self._draft = state, draft
        self._grip: QPointF | None = None
        self.setAccessibleName("Plan of the room")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(240, 240)
        self.setMouseTracking(True)
        draft.changed.connect(self._refresh)
        state.theme_changed.connect(self.update)

    def _refresh(self) -> None:
        piece, recipe = self._draft.selected, self._draft.recipe
        self.setAccessibleDescription(f"{piece.title(recipe)}, {piece.whereabouts(recipe.spec)}. {HINT}")
        self.update()

    def _to_screen(self) -> QTransform:
        width, depth, _ = self._draft.spec.room.size
        scale = min((self.width() - 2 * scaled(_MARGINS[0])) / width, (self.height() - 2 * scaled(_MARGINS[1])) / depth)
        return QTransform(scale, 0, 0, -scale, (self.width() - scale * width) / 2, (self.height() + scale * depth) / 2)

    def spot(self, point: Point) -> QPointF:
        """Where a point of the room is drawn."""
        return self._to_screen().map(QPointF(point[0], point[1]))

    def _spot_of(self, piece: Piece) -> QPointF:
        return self.spot(piece.position(self._draft.spec))

    def _piece_at(self, spot: QPointF) -> Piece | None:
        distances = {piece: QLineF(spot, self._spot_of(piece)).length() for piece in pieces(self._draft.spec)}
        nearest = min(distances, key=lambda piece: distances[piece])
        return nearest if distances[nearest] <= _GRIP else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (piece := self._piece_at(event.position())):
            self._grip = self._spot_of(piece) - event.position()
            self._draft.select(piece)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is None:
            over = self._piece_at(event.position())
            self.setCursor(Qt.CursorShape.OpenHandCursor if over else Qt.CursorShape.ArrowCursor)
            return
        place = self._to_screen().inverted()[0].map(event.position() + self._grip)
        self._draft.move((round(place.x(), 2), round(place.y(), 2), self._draft.selected.position(self._draft.spec)[2]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grip = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        draft, key = self._draft, Qt.Key(event.key())
        if key in _ARROWS:
            step = 0.01 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 0.1
            x, y, z = draft.selected.position(draft.spec)
            draft.move((x + step * _ARROWS[key][0], y + step * _ARROWS[key][1], z))
        elif key in _PAGES:
            every = pieces(draft.spec)
            draft.select(every[(every.index(draft.selected) + _PAGES[key]) % len(every)])
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            draft.remove_noise()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, selected = self._state.theme, self._draft.selected
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_room(painter)
            painter.setPen(QPen(QColor(theme.muted), 1, Qt.PenStyle.DashLine))
            painter.drawLine(self._spot_of(Piece("wearer")), self._spot_of(selected))
            others = [piece for piece in reversed(pieces(self._draft.spec)) if piece != selected]
            for piece in (*others, selected):
                painter.save()
                painter.translate(self._spot_of(piece))
                self._draw_piece(painter, piece)
                painter.restore()
            painter.setPen(QPen(QColor(theme.text), 2.5 if self.hasFocus() else 1.2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(self._spot_of(selected), _GRIP, _GRIP)

    def _draw_room(self, painter: QPainter) -> None:
        theme, (width, depth, _) = self._state.theme, self._draft.spec.room.size
        floor = QRectF(self.spot((0, depth, 0)), self.spot((width, 0, 0)))
        painter.fillRect(floor, QColor(theme.field))
        step = 1 if max(width, depth) <= 15 else 5
        for axis, length in enumerate((width, depth)):
            for metres in range(0, math.ceil(length), step):
                start = self.spot((0, metres, 0) if axis else (metres, 0, 0))
                painter.setPen(QPen(QColor(theme.border), 0.6))
                painter.drawLine(start, self.spot((width, metres, 0) if axis else (metres, depth, 0)))
                painter.setPen(QColor(theme.muted))
                if metres:
                    box = QRectF(-36, -10, 34, 20) if axis else QRectF(-20, 3, 40, 20)
                    painter.drawText(_grown(box).translated(start), _CENTRED, f"{metres} m")
        painter.setPen(QPen(QColor(theme.accent if self.hasFocus() else theme.muted), 2))
        painter.drawRect(floor)

    def _draw_piece(self, painter: QPainter, piece: Piece) -> None:
        """Each kind has a shape and a word of its own, so that colour is never needed to tell them apart."""
        theme, spec = self._state.theme, self._draft.spec
        colour = {"talker": theme.series[0], "neighbour": theme.series[1], "phone": theme.series[2]}.get(piece.kind)
        painter.setPen(QPen(QColor(theme.panel), 1))
        painter.setBrush(QColor(colour or theme.text))
        if piece.kind == "noise":
            painter.setPen(QPen(QColor(theme.series[1]), 1.5))
            painter.setBrush(QColor(theme.panel))
            painter.drawRoundedRect(square := _grown(QRectF(-11, -11, 22, 22)), 4, 4)
            painter.setPen(QColor(theme.text))
            painter.drawText(square, _CENTRED, str(piece.index + 1))
            return
        if piece.kind == "talker":
            painter.drawEllipse(QPointF(), 12, 12)
        elif piece.kind == "neighbour":
            painter.drawPolygon(QPolygonF([QPointF(-13, 0), QPointF(0, -13), QPointF(13, 0), QPointF(0, 13)]))
        elif piece.kind == "phone":
            painter.drawRoundedRect(QRectF(-4.5, -8, 9, 16), 2, 2)
        else:
            painter.rotate(spec.wearer.yaw)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.drawPolygon(QPolygonF([QPointF(-5, -8), QPointF(0, -15), QPointF(5, -8)]))
            for centre, across, along in ((0, 10, 10), (-11, 2.5, 4), (11, 2.5, 4)):
                painter.drawEllipse(QPointF(centre, 0), across, along)
            painter.rotate(-spec.wearer.yaw)
        painter.setPen(QColor(theme.text))
        painter.drawText(_grown(self._label_box(piece)), _CENTRED, piece.title(self._draft.recipe))

    def _label_box(self, piece: Piece) -> QRectF:
        """Each name stands on the side that faces away from the piece that is likeliest to be near."""
        near = {"wearer": Piece("phone"), "phone": Piece("talker")}.get(piece.kind, Piece("wearer"))
        towards = self._spot_of(near) - self._spot_of(piece)
        if piece.kind == "phone":
            return QRectF(-68 if towards.x() > 1 else 14, -10, 54, 20)
        if piece.kind == "talker" and abs(towards.x()) > 2 * abs(towards.y()):
            return QRectF(-84 if towards.x() > 0 else 14, -10, 70, 20)
        return QRectF(-50, -40 if towards.y() > 0 else 19, 100, 20)
