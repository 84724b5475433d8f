"""Run with the Python of an environment that holds only the installed package, on the wheel and the checkout.

The wheel must hold every file of the packages, and the window must open.
"""

import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from hearaid_ui.app import application, open_window


def sources(checkout: Path) -> set[str]:
    """The packages' files, under the names that they have once installed."""
    folders = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-dir"]
    return {
        f"{package}/{name}"
        for package, folder in folders.items()
        for name in subprocess.check_output(["git", "ls-files"], cwd=checkout / folder, text=True).splitlines()
    }


if __name__ == "__main__":
    names = set(zipfile.ZipFile(sys.argv[1]).namelist())
    assert all(name.startswith("hearaid") for name in names), names
    assert not (missing := sources(Path(sys.argv[2])) - names), missing
    app = application()
    window = open_window()
    app.processEvents()
    assert window.isVisible() and not window.grab().isNull()
    window.close()
    print("The installed window opened.")
