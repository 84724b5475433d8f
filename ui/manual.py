"""The manual, in a window of its own."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from hearaid_ui.common.widgets import named, row

_ROOT = Path(__file__).resolve().parents[1]
PAGES = _ROOT / "hearaid_docs" if (_ROOT / "hearaid_docs").is_dir() else _ROOT / "docs"
"""Where it is installed, or else beside the source."""
_FIRST = ("wearer", "listening", "hardware", "phone", "fitting", "audiograms", "window")
_PICTURE_WIDTH = 640


class Manual(QDialog):
    def __init__(self, parent: QWidget, page: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1000, 640)
        first = [PAGES / f"{name}.md" for name in _FIRST]
        self._pages = sorted(PAGES.glob("*.md"), key=lambda path: (*first, path).index(path))
        self.contents, self.text = named(QListWidget(), "Pages"), named(QTextBrowser(), "Page")
        self.contents.addItems(
            [path.read_text("utf-8").partition("\n")[0].strip("# ").replace("`", "") for path in self._pages]
        )
        self.contents.setWordWrap(True)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.setFixedWidth(30 * self.fontMetrics().averageCharWidth())
        self.text.setOpenLinks(False)
        self.text.setSearchPaths([str(PAGES)])
        self.text.anchorClicked.connect(self._follow)
        self.contents.currentRowChanged.connect(self._show)
        self.setLayout(row(self.contents, self.text, margin=10))
        self._follow(QUrl(f"{page}.md"))

    def _follow(self, link: QUrl) -> None:
        if not link.isRelative():
            QDesktopServices.openUrl(link)
            return
        if (path := PAGES / link.path()) in self._pages:
            self.contents.setCurrentRow(self._pages.index(path))
        block = self.text.document().begin()
        while link.fragment() and block.isValid():
            if block.blockFormat().headingLevel() and block.text().lower().replace(" ", "-") == link.fragment():
                top = self.text.document().documentLayout().blockBoundingRect(block).top()
                self.text.verticalScrollBar().setValue(round(top))
            block = block.next()

    def _show(self, index: int) -> None:
        self.text.setSource(QUrl.fromLocalFile(self._pages[index]), QTextDocument.ResourceType.MarkdownResource)
        document = self.text.document()
        document.setDocumentMargin(14)
        cursor = QTextCursor(document)
        while not (cursor := document.find("\ufffc", cursor)).isNull():
            picture = cursor.charFormat().toImageFormat()
            picture.setWidth(_PICTURE_WIDTH)
            cursor.setCharFormat(picture)
