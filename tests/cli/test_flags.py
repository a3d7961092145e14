import sys
from types import SimpleNamespace
from typing import Annotated

import pytest
from pydantic import Field
from pydantic_settings import BaseSettings

from clearline.options import Options
from clearline_cli.flags import Without
from clearline_cli.main import main


class Settings(BaseSettings, env_prefix="FLAGS_TEST_"):
    port: int = Field(8000, description="Where to listen")
    keys: list[str] = Field(default_factory=list)
    logging: bool = True


@pytest.fixture
def run(monkeypatch):
    """Runs a command that takes two models, and gives its exit status and the models."""

    def run(*arguments):
        seen = []

        def command(options: Annotated[Options, Without("model")], settings: Settings):
            seen.extend([options, settings])

        monkeypatch.setitem(sys.modules, "clearline_cli.commands.demo", SimpleNamespace(command=command))
        with pytest.raises(SystemExit) as stop:
            main(["demo", *arguments])
        return stop.value.code, *seen

    return run


def test_flags_fill_their_models(run):
    _, options, settings = run(
        "--no-input-ms", "50", "--threshold", "0", "--keys", "a", "--keys", "b", "--no-logging"
    )
    assert options.model_dump(exclude_unset=True) == {"no_input_ms": 50, "threshold": 0}
    assert settings == Settings(keys=["a", "b"], logging=False)


def test_a_flag_beats_the_environment_which_beats_the_default(run, monkeypatch):
    monkeypatch.setenv("FLAGS_TEST_PORT", "1")
    assert run()[2].port == 1
    assert run("--port", "2")[2].port == 2


def test_a_bad_value_is_one_line_that_names_it(run, capsys):
    assert run("--threshold", "60") == (2,)
    (line,) = capsys.readouterr().err.splitlines()
    assert "threshold" in line and "1" in line


def test_help_shows_descriptions_and_defaults_but_no_hidden_field(run, capsys):
    run("--help")
    text = " ".join(capsys.readouterr().out.split())
    assert "--port INTEGER Where to listen [default: 8000]" in text
    assert "--model" not in text
