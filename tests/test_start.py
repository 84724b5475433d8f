"""How hearaid is started, and what `import hearaid` puts in place for the libraries."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import hearaid

PACKAGE = Path(hearaid.__file__).parent
KERNEL = """
from numba import njit
from hearaid.middle import LIMIT

@njit(cache=True)
def limit():
    return LIMIT
"""


def test_a_kernel_is_compiled_again_when_what_it_imports_changes_and_only_then(tmp_path):
    package = tmp_path / "hearaid"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__", "*.onnx", "*.ogg"))
    (package / "kernel.py").write_text(KERNEL)
    (package / "middle.py").write_text("from hearaid import far\nLIMIT = far.LIMIT")

    def run(first=""):
        code = f"{first}from hearaid.kernel import limit; print(limit(), len(limit.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    (package / "far.py").write_text("LIMIT = 1")
    assert run() == ["1", "0"]
    (package / "api.py").write_text("")
    assert run("import numba; ") == ["1", "1"]
    (package / "far.py").write_text("LIMIT = 2")
    assert run() == ["2", "0"]


def test_a_run_writes_nothing_outside_its_output_and_the_user_folder(tmp_path):
    home, work = tmp_path / "home", tmp_path / "work"
    home.mkdir()
    work.mkdir()
    soundfile.write(work / "in.wav", np.random.default_rng(0).normal(0, 0.01, (16000, 2)), 16000)
    # ONNX Runtime keeps quiet by itself where it sees a CI machine's variables, so only these few are passed on.
    kept = {key: os.environ[key] for key in ("PATH", "PYTHONPATH", "SYSTEMROOT", "HEARAID_HOME") if key in os.environ}
    places = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP"), str(home))
    code = "import hearaid, sys; hearaid.enhance('in.wav', output='out.wav'); assert 'onnxruntime' in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=work, env=kept | places, check=True)
    assert not list(home.iterdir())
    assert sorted(path.name for path in work.iterdir()) == ["in.wav", "out.wav"]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for uv is a shell script")
def test_the_readmes_command_hands_its_words_and_its_status_on(tmp_path):
    script = shutil.copy(Path(__file__).parents[1] / "start.py", tmp_path)
    (uv := tmp_path / ".tools" / "bin" / "uv").parent.mkdir(parents=True)
    uv.write_text('#!/bin/sh\nprintf "%s\\n" "$@"; exit 3')
    uv.chmod(0o755)
    done = subprocess.run([sys.executable, script, "hearaid", "a b"], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["run", "--project", str(tmp_path.resolve()), "hearaid", "a b"]
    assert done.returncode == 3
