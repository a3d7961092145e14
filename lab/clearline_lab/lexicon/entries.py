"""The dictionary's entries: CMUdict's, and what a telephone needs beside them."""

import re
from pathlib import Path

from clearline.lexicon.phones import Pronunciation, without_stress

Entries = dict[str, list[Pronunciation]]

# Mostly the spelling alphabet as it is said on the radio. These follow CMUdict's own.
_ADDED = """
juliett JH UW L IY EH T
kilo K IY L OW
quebec K AX B EH K
quebec K EY B EH K
papa P AA P AX
xray EH K S R EY
fower F OW ER
z Z EH D
h HH EY CH
nought N AO T
zeroth Z IH R OW TH
miz M IH Z
uh AX
um AX M
uhm AH M
erm ER M
erm AH M
covid K OW V IH D
"""


def read_entries(cmudict: Path) -> Entries:
    """Read `cmudict.dict`, whose lines are like `tomato(2) T AH0 M AA1 T OW2 # comment`."""
    entries: Entries = {}
    for line in (cmudict.read_text("utf-8") + _ADDED).splitlines():
        if entry := re.match(r"(a\.|[a-z'-]+)(?:\(\d\))? ([^#]+)", line):
            ways, phones = entries.setdefault(entry[1], []), without_stress(entry[2].split())
            if phones not in ways:
                ways.append(phones)
    return entries
