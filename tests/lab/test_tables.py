from xml.etree import ElementTree

from clearline_lab.plots import Curve, line_chart
from clearline_lab.scoring import Rate
from clearline_lab.tables import Table

ODD = "<b>[/red]|$x$"


def test_text_stays_text_in_every_form_of_table():
    table = Table(["Name", "Count"], [[ODD, "1"]])
    assert str(table).splitlines() == ["Name           Count", "-------------  -----", f"{ODD}      1"]
    assert ElementTree.fromstring(table.html()).find(".//td").text == ODD
    assert table.markdown().splitlines()[1:] == ["| --- | ---: |", r"| \<b>\[/red]\|$x$ | 1 |"]


def test_charts_keep_labels_as_text_and_repeat_exactly():
    curves = [Curve(ODD, [0, 1], [Rate(percent=5, low=4, high=6)] * 2), Curve("_plain", [0, 1], [1.0, 2.0])]
    svg = line_chart(curves, "x", "y")
    assert {ODD, "_plain"} <= set(ElementTree.fromstring(svg).itertext())
    assert svg == line_chart(curves, "x", "y")
