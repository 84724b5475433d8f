"""Check that the pins resolve to wheels on each system that the README names. The argument is uv's path."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
SYSTEMS = [
    # uv's name, the version of macOS, and the newest Python.
    ("x86_64-pc-windows-msvc", "", "3.14"),
    ("x86_64-manylinux_2_36", "", "3.14"),
    ("aarch64-manylinux_2_36", "", "3.13"),
    ("aarch64-apple-darwin", "14.0", "3.14"),
    ("aarch64-apple-darwin", "13.0", "3.13"),
    ("x86_64-apple-darwin", "13.0", "3.13"),
]


def resolves(folder: Path, system: str, macos: str, python: str) -> bool:
    wanted = PROJECT["project"]["dependencies"] + PROJECT["dependency-groups"]["dev"]
    pins = "\n".join(PROJECT["tool"]["uv"]["constraint-dependencies"])
    # For a system other than its own, uv takes platform_release to be empty. That passes for macOS 13.
    (folder / "pins.txt").write_text(pins.replace("'23'", "''") if macos == "14.0" else pins)
    (folder / "wanted.txt").write_text("\n".join(wanted))
    command = [sys.argv[1], "pip", "compile", "-q", "wanted.txt", "-c", "pins.txt", "--python-platform", system]
    # fast-bss-eval is plain Python, and has no wheel.
    command += ["--python-version", python, "--only-binary", ":all:", "--no-binary", "fast-bss-eval"]
    environment = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {})
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    print(system, macos, "Python", python, "fails" if done.returncode else "resolves")
    return not done.returncode


if __name__ == "__main__":
    cases = [(system, macos, python) for system, macos, newest in SYSTEMS for python in ("3.11", newest)]
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = [resolves(Path(scratch), *case) for case in cases]
    sys.exit(not all(outcomes))
