import json

import pytest

from hearaid.cli.main import main


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A set of four short scenes: two SNRs by two seeds."""
    folder = tmp_path_factory.mktemp("set")
    options = "--snr -5 5 --seeds 2 --seconds 1.5 --situation steady --phone 0 --rt60 0.15"
    assert main(["simulate", "-o", str(folder), *options.split()]) == 0
    return folder


@pytest.fixture(scope="session")
def scene(scenes):
    return scenes / "snr=5_seed=0"


@pytest.fixture
def run(capsys):
    """A command's JSON."""

    def run(*words, status=0):
        capsys.readouterr()
        assert main([*map(str, words), "--json"]) == status, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run
