"""The light and the dark theme."""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QFontMetricsF, QPalette
from PySide6.QtWidgets import QApplication, QToolTip


@dataclass(frozen=True)
class Theme:
    """Colours as #rrggbb. Each one used for text has a contrast of at least 4.5 on `window` and on `panel`."""

    name: str
    window: str
    panel: str
    field: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    good: str
    warning: str
    error: str
    left: str
    right: str
    series: tuple[str, ...]
    """For curves. They stay apart for colour-blind eyes."""


LIGHT = Theme(
    name="light",
    window="#f1f3f6",
    panel="#ffffff",
    field="#f8f9fb",
    border="#c9cfd8",
    text="#1b212b",
    muted="#586374",
    accent="#0b62c9",
    on_accent="#ffffff",
    good="#16733c",
    warning="#8f5a00",
    error="#c0262d",
    left="#1257d0",
    right="#cf222e",
    series=("#0b62c9", "#c85400", "#00805f", "#a8418a", "#7d6b00", "#157a96", "#6a4fc9", "#586374"),
)
DARK = Theme(
    name="dark",
    window="#15181e",
    panel="#1e222a",
    field="#292e38",
    border="#404856",
    text="#e7eaef",
    muted="#a0aaba",
    accent="#62aaff",
    on_accent="#0b1421",
    good="#5bcf8a",
    warning="#f0b849",
    error="#ff8585",
    left="#6fa8ff",
    right="#ff7b7b",
    series=("#62aaff", "#ff9d52", "#3fcfa4", "#ea8fcf", "#e3d24f", "#63d2ee", "#b09cff", "#a0aaba"),
)
_AMBER = "#ffb300"
"""Behind a warning. The light theme's warning colour is too dark to make a clean tint."""
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}


def scaled(pixels: float) -> int:
    """A length that was chosen for ordinary text, grown with the system's."""
    return round(pixels * max(QFontMetricsF(QApplication.font()).horizontalAdvance("Microphones") / 76, 1))


def _tint(colour: str, alpha: int) -> str:
    red, green, blue = (int(colour[start : start + 2], 16) for start in (1, 3, 5))
    return f"rgba({red}, {green}, {blue}, {alpha})"


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.field), QColor(theme.window))
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.field, (role.Base, role.Button, role.ToolTipBase)),
        (theme.panel, (role.AlternateBase,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.on_accent, (role.HighlightedText,)),
        (theme.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faint = QColor(theme.muted)
    faint.setAlpha(150)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faint)
    return palette


def style_sheet(t: Theme) -> str:
    """For the main window. Set on the application, a change of theme would take six times as long."""
    kinds = {"info": t.accent, "good": t.good, "warning": t.warning, "error": t.error}
    banners = "".join(
        f'QFrame[role="banner-{kind}"] {{ background: {_tint(_AMBER if kind == "warning" else colour, 34)};'
        f" border: 1px solid {colour};"
        f' border-radius: 6px; }} QLabel[role="{kind}"] {{ color: {colour}; font-weight: 600; }}'
        for kind, colour in kinds.items()
    )
    points = QApplication.font().pointSizeF()
    return f"""
    {banners}
    QFrame[role="card"] {{ background: {t.panel}; border: 1px solid {_tint(t.border, 170)}; border-radius: 8px; }}
    QLabel[role="title"] {{ font-size: {1.6 * points:.1f}pt; font-weight: 600; }}
    QLabel[role="heading"] {{ font-weight: 600; }}
    QLabel[role="muted"] {{ color: {t.muted}; }}
    QPushButton {{ background: {t.field}; border: 1px solid {t.border}; border-radius: 5px; padding: 4px 11px; }}
    QPushButton:hover {{ border-color: {t.accent}; }}
    QPushButton:pressed, QPushButton:checked {{ background: {_tint(t.accent, 55)}; border-color: {t.accent}; }}
    QPushButton:checked {{ border-bottom-width: 3px; padding-bottom: 2px; }}
    QPushButton[role="primary"] {{ background: {t.accent}; border-color: {t.accent}; color: {t.on_accent};
        font-weight: 600; }}
    QPushButton[role="primary"]:hover {{ background: {_tint(t.accent, 220)}; }}
    QPushButton[role="danger"]:checked {{ background: {t.error}; border-color: {t.error}; color: {t.on_accent}; }}
    QPushButton[role="invitation"] {{ background: transparent; border-color: {t.accent}; color: {t.accent};
        font-weight: 600; }}
    QPushButton::menu-indicator {{ subcontrol-position: right center; right: 5px; }}
    QPushButton:focus, QPushButton[role="primary"]:focus {{ border: 2px solid {t.text}; padding: 3px 10px; }}
    QPushButton:disabled, QPushButton[role="primary"]:disabled {{ background: transparent;
        color: {_tint(t.muted, 150)}; border-color: {_tint(t.border, 150)}; }}
    QCheckBox::indicator, QListWidget::indicator {{ width: {scaled(14)}px; height: {scaled(14)}px; }}
    QCheckBox::indicator:unchecked, QListWidget::indicator:unchecked {{
        width: {scaled(14) - 2}px; height: {scaled(14) - 2}px; background: {t.field}; border-radius: 2px;
        border: 1px solid {t.muted}; }}
    QCheckBox::indicator:unchecked:disabled {{ border-color: {t.border}; }}
    QCheckBox:focus {{ background: {_tint(t.accent, 55)}; border-radius: 3px; }}
    QSlider:horizontal {{ min-height: 20px; }}
    QSlider::groove:horizontal {{ height: 4px; background: {t.border}; border-radius: 2px; }}
    QSlider::sub-page:horizontal {{ background: {t.accent}; border-radius: 2px; }}
    QSlider::sub-page:horizontal:disabled {{ background: {t.border}; }}
    QSlider::handle:horizontal {{ width: 12px; margin: -6px 0; background: {t.panel}; border-radius: 8px;
        border: 2px solid {t.accent}; }}
    QSlider:vertical {{ min-width: {scaled(30)}px; }}
    QSlider::groove:vertical {{ width: 4px; background: {t.border}; border-radius: 2px; }}
    QSlider::handle:vertical {{ height: {scaled(14)}px; margin: 0 -{scaled(12)}px; background: {t.accent};
        border-radius: 4px; }}
    QSlider::handle:vertical:focus {{ border: 2px solid {t.text}; }}
    QSlider::handle:vertical:disabled {{ background: {_tint(t.muted, 150)}; }}
    QSlider::handle:horizontal:focus {{ background: {t.accent}; border-color: {t.text}; }}
    QSlider::handle:horizontal:disabled {{ border-color: {t.border}; }}
    QTableCornerButton::section {{ background: {t.field}; border: 0; border-bottom: 1px solid {t.border}; }}
    QTabWidget::pane {{ border: 0; border-top: 1px solid {t.border}; }}
    QTabBar::tab {{ background: transparent; color: {t.muted}; padding: 8px 16px; font-weight: 600;
        border-bottom: 3px solid transparent; }}
    QTabBar::tab:hover {{ color: {t.text}; }}
    QTabBar::tab:selected {{ color: {t.text}; border-bottom-color: {t.accent}; }}
    QTabBar::tab:selected:focus {{ background: {_tint(t.accent, 30)}; }}
    QProgressBar {{ background: {_tint(t.border, 80)}; border: 0; border-radius: 2px; padding: 1px;
        text-align: center; }}
    QProgressBar::chunk {{ background: {_tint(t.accent, 110)}; border-radius: 2px; }}
    QTableView, QListWidget {{ background: {t.panel}; border: 1px solid {t.border}; border-radius: 4px; }}
    QListWidget::item {{ padding: 4px 6px; }}
    QLabel[role="caution"] {{ color: {t.warning}; }}
    QHeaderView::section {{ background: {t.field}; color: {t.muted}; border: 0; padding: 4px 8px; font-weight: 600;
        border-bottom: 1px solid {t.border}; }}
    QGraphicsView {{ border: 1px solid transparent; }}
    QGraphicsView:focus {{ border-color: {t.accent}; }}
    QScrollArea {{ border: 0; background: transparent; }}
    QProgressBar[role="high"]::chunk {{ background: {_tint(_AMBER, 130)}; }}
    *[large="true"] QWidget {{ font-size: {1.45 * points:.1f}pt; }}
    *[large="true"] QLabel[role="title"] {{ font-size: {2.1 * points:.1f}pt; }}
    *[large="true"] QPushButton {{ padding: 8px 18px; border-radius: 7px; }}
    *[large="true"] QPushButton:checked {{ padding-bottom: 6px; }}
    *[large="true"] QPushButton[role]:focus {{ padding: 7px 17px; }}
    *[large="true"] QPushButton[big="true"] {{ font-size: {2.4 * points:.1f}pt; min-height: 2em; border-radius: 10px; }}
    *[large="true"] QProgressBar {{ min-height: 1.4em; }}
    *[large="true"] QSlider:horizontal {{ min-height: 32px; }}
    *[large="true"] QSlider::handle:horizontal {{ width: 22px; margin: -11px 0; border-radius: 13px; }}
    """


def apply_palette(theme: Theme) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    if app.style().name() != "fusion":
        app.setStyle("Fusion")
    app.setPalette(_palette(theme))
    QToolTip.setPalette(_palette(theme))
