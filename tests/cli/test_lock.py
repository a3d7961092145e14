import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def test_the_images_lock_file_satisfies_the_dependencies():
    locked = dict(line.split("==") for line in (ROOT / "requirements.lock").read_text().splitlines())
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(text)
        version = locked.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"{text} is not locked: run `make lock`"
