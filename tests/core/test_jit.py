import os
import subprocess
import sys

import pytest

INNER = """
from clearline.jit import kernel
SCALE = {scale}
UNUSED = {unused}
@kernel
def inner(x):
    return x + {step}
"""
OUTER = """
from clearline.jit import kernel
from kernels import inner as module
from kernels.inner import inner
@kernel
def outer(x):
    return inner(x) * module.SCALE
"""
# Each line that it reads is a new version of the inner file, imported afresh as after an upgrade.
RUNNER = """
import pathlib, sys
for line in sys.stdin:
    pathlib.Path("kernels/inner.py").write_text(eval(line))
    for name in [name for name in sys.modules if name.startswith("kernels")]:
        del sys.modules[name]
    from kernels.outer import outer
    print(outer(1), "cached" if outer.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/__init__.py").touch()
    (tmp_path / "kernels/outer.py").write_text(OUTER)

    def run(*versions, runner=RUNNER, **variables):
        lines = [repr(INNER.format(**{"scale": 1, "step": 1, "unused": 0} | v)) for v in versions]
        env = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
        done = subprocess.run(
            [sys.executable, "-B", "-c", runner],
            input="\n".join(lines),
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
        assert not done.stderr
        return done.stdout.splitlines()

    return run


def test_a_kernel_is_compiled_again_only_when_what_it_uses_has_changed(run):
    assert run({}, {"unused": 1}, {"step": 2}, {"step": 2, "scale": 10}) == [
        "2 compiled",
        "2 cached",
        "3 compiled",
        "30 compiled",
    ]
    # Root may write anywhere, so numba's probe for a writable folder is made to fail.
    read_only = "import tempfile; tempfile.TemporaryFile = lambda **_: open('/', 'w')" + RUNNER
    assert run({"step": 2}, runner=read_only) == ["3 cached"]


def test_kernels_run_with_nowhere_to_cache_them(run, tmp_path):
    (blocked := tmp_path / "kernels/__pycache__").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert run({}, **places) == ["2 compiled"]
