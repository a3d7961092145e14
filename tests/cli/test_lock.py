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


def test_the_image_gets_every_package():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    admitted = (ROOT / ".dockerignore").read_text().split()
    assert {f"!{Path(path).parts[0]}" for path in build["targets"]["wheel"]["packages"]} <= set(admitted)
