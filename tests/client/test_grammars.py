"""Several grammars, long ones and grammar files, on their way to a real server."""

import json

import pytest

from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_PATH
from clearline_cli.main import main
from clearline_client import Client

SEVERAL = ["digits?length=4", "nine one one => emergency"]
LONG = "# a list\n" * 150_000 + "seven => lucky"  # as long as 50,000 entries


@pytest.fixture
def url(server):
    return server.ws


def answers(finals):
    return [(final.value, final.grammar) for final in finals]


def test_several_grammars_in_the_url_and_in_listen(url):
    with Client(url).stream(grammar=SEVERAL, fast=True) as stream:
        stream.press("911#")
        assert answers([stream.next_final()]) == [("emergency", 1)]
        stream.listen(grammar=SEVERAL[::-1])
        stream.press("1234#")
        assert answers([stream.next_final()]) == [("1234", 1)]


def test_a_long_grammar_stays_the_default_of_its_call(url):
    with Client(url).stream(grammar=LONG, fast=True) as stream:
        stream.press("7#")
        stream.next_final()
        stream.listen(threshold=0.5)
        stream.press("7#")
    assert [final.value for final in stream.finals] == ["lucky", "lucky"]


def test_a_long_bad_grammar_is_refused_at_once(url):
    with pytest.raises(ClearlineError, match="is missing"), Client(url).stream(grammar="one|" * 500 + "("):
        pass


@pytest.mark.parametrize("first", ["yes|no", LONG], ids=["query", "form"])
def test_uploads_take_several_grammars(url, first):
    (result,) = Client(url).recognize(SAMPLE_PATH, grammar=[first, "digits"], model="neural")
    assert {final.grammar for final in result.finals} == {1}


def test_a_file_with_a_neighbour_goes_through_send(url, tmp_path, capsys):
    (tmp_path / "a.gram").write_text(
        "#ABNF 1.0; mode dtmf; root $a; $a = star $<b.gram> {out.key = rules.b};"
    )
    (tmp_path / "b.gram").write_text("#ABNF 1.0; mode dtmf; root $b; $b = 1 {out = 10} | 2 {out = 20};")
    flags = ["--grammar-file", str(tmp_path / "a.gram"), "--grammar", "boolean"]
    with pytest.raises(SystemExit):
        main(["send", "--url", url, "--fast", "--json", "--keys", "*2#", *flags])
    (final,) = json.loads(capsys.readouterr().out)["finals"]
    assert (final["value"], final["grammar"]) == ({"key": 20}, 1)
