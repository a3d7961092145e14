import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("CLEARLINE_CORPUS", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech, noise and sample formats, which is not part of the project."""
    if not (SHARED / "speech").is_dir():
        pytest.skip("needs the real-speech corpus: set CLEARLINE_CORPUS to its folder")
    return SHARED
