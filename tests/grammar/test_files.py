"""Grammar files, and `clearline parse`."""

import json

import pytest

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar, read_grammar
from clearline_cli.main import main


@pytest.fixture
def parse(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["parse", *map(str, arguments)])
        out, error = capsys.readouterr()
        return stopped.value.code, [json.loads(line) for line in out.splitlines()], error

    return run


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("billing,7\nagent,a|b,2\n", "utf-8"),
        ("Phrase,Value,Weight\r\nbilling,7,\r\n,,\r\nagent,a|b,2\r\n", "utf-8-sig"),
        ("Our menu;;\n\nvalue;phrase;weight\n7;billing;0,5\na|b;agent;1,0", "utf-8"),
        ("sep=;\nphrase;value;weight\nbilling;7;1\nagent;a|b;2\n", "utf-8"),
        ("phrase\tnotes\tvalue\tweight\nbilling\tx, y\t7\t1\nagent\t\ta|b\t2\n", "utf-16"),
        ('id,name,synonyms,weight\n7,invoices,"bills, billing",1\n"a|b",agent,,2\n', "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "menu.csv").write_bytes(text.encode(encoding))
    grammar = compile_grammar(read_grammar(tmp_path / "menu.csv"))
    meanings = [grammar.meaning([word]) for word in ("billing", "agent")]
    assert [(one.value, round(one.cost, 2)) for one in meanings] == [("7", 0.69), ("a|b", 0)]
    assert not {"phrase", "name", "menu"} & set(grammar.automaton.words)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"phrase,value,weight\n\nbilling,7,often\n", "menu.csv: line 3: a weight"),
        (b"phrase,value\nSmith, John,7\n", "line 2: it has more than 2 columns"),
        (b"value,weight\n7,1\n", "no column named phrase"),
        (b'billing\n"agent\n', "bad CSV"),
        (b"caf\xe9\n", "save it as UTF-8"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, data, cause):
    (tmp_path / "menu.csv").write_bytes(data)
    with pytest.raises(ClearlineError, match=cause):
        read_grammar(tmp_path / "menu.csv")


def test_neighbours_travel_with_the_grammar_and_only_so(tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.gram").write_text(
        "#ABNF 1.0; root $a; $a = to $<parts/cities.grxml#city> {out = rules.city};"
    )
    (tmp_path / "parts/cities.grxml").write_bytes(
        '<?xml version="1.0" encoding="ISO-8859-1"?><grammar>'
        '<rule id="city" scope="public">paris<tag>out="Île"</tag></rule></grammar>'.encode("latin-1")
    )
    with pytest.raises(ClearlineError, match="was not sent"):
        compile_grammar((tmp_path / "main.gram").read_text())
    text = read_grammar("main.gram")
    (tmp_path / "parts/cities.grxml").unlink()
    assert value(text, "to paris") == "Île"
    with pytest.raises(ClearlineError, match=r"main\.gram: line 1: there is no file"):
        read_grammar("main.gram")


def test_jsgf_imports(tmp_path, value):
    (tmp_path / "a.jsgf").write_text("#JSGF V1.0; grammar a; import <x.b.*>; public <go> = <verb> <b.way>;")
    (tmp_path / "b.jsgf").write_text("#JSGF V1.0; grammar x.b; public <verb> = go; public <way> = up;")
    assert value(read_grammar(tmp_path / "a.jsgf"), "go up") == "go up"


def test_parse_prints_a_line_for_each_text(tmp_path, parse):
    (tmp_path / "menu.txt").write_text("Dr. O'Neil\n24/7 => always\n")
    code, lines, _ = parse(tmp_path / "menu.txt", "doctor o'neil", "Twenty four seven", "nurse")
    assert code == 0
    assert [(line["match"], line["value"]) for line in lines] == [
        (True, "Dr. O'Neil"),
        (True, "always"),
        (False, None),
    ]
    assert parse("builtin:dtmf/currency", "12*50")[1] == [{"match": True, "value": "12.50"}]


@pytest.mark.parametrize(("grammar", "cause"), [("lost.gram", "No such file"), ("a|(b", "is missing")])
def test_a_refused_grammar_prints_only_its_error(parse, grammar, cause):
    code, lines, error = parse(grammar, "a")
    assert (code, lines) == (2, []) and cause in error
