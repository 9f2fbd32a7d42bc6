import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import pers  # noqa: F401  (switches telemetry off before a test imports Prefect)

# Keep tests away from the developer's own Prefect profile and server.
_prefect_home = tempfile.TemporaryDirectory(prefix="pers-prefect-")
os.environ["PREFECT_HOME"] = _prefect_home.name
os.environ.pop("PREFECT_API_URL", None)

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def sample_data():
    folder = Path(os.environ.get("PERS_SAMPLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real samples are absent; point PERS_SAMPLE_DATA at them")
    return folder.resolve()


@pytest.fixture(scope="session")
def pers_command():
    """Run the installed `pers` command, as a user would."""

    def run(*arguments, check=True, **options):
        command = [Path(sys.executable).with_name("pers"), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    return run
