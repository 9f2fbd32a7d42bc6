"""The peers' own environment: they need older numpy and pandas than pers does."""

import subprocess
import sys
import venv
from pathlib import Path

from filelock import FileLock

from benchmarks.measure import ROOT

SCRIPTS = Path(__file__).parent


def peers_python() -> Path:
    """The interpreter of `.venv-peers`, which is created on first use."""
    folder = ROOT / ".venv-peers"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    requirements = SCRIPTS / "requirements.txt"
    with FileLock(folder / "install.lock"):
        if not installed.exists() or installed.read_bytes() != requirements.read_bytes():
            venv.create(folder, with_pip=True, symlinks=True)
            for packages in (["-r", requirements], ["--no-deps", "recbole==1.2.1"]):
                install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *packages]
                subprocess.run(install, check=True, stdout=sys.stderr)
            installed.write_bytes(requirements.read_bytes())
    return python
