"""The sparse graph that the search walks: a word automaton, with each word spelled out in score columns.

The automaton's nodes become the first states, the junctions, where a path rests between words. The words
that leave a node share a prefix tree, and a path learns its word where it exits the tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clearline.jit import kernel
from clearline.units import Floats, Ints, Mask

UNRECORDED, UNLABELLED = -1, 0  # an arc's label if it is noise, and if it leaves the answer as it was
ONCE = 1  # and if saying it twice running is the same as once

Records = NDArray[Any]
MOVE = np.dtype(
    [
        ("target", np.int32),
        ("column", np.uint32),  # the target's
        ("weight", np.float32),
        ("arc", np.int32),  # that an exit ends, or -1
    ]
)


class Arcs(NamedTuple):
    """A word automaton that starts at node 0. Paths with the same labels behind them are the same answer."""

    source: Ints
    target: Ints
    spelling: Ints
    cost: Floats  # in units of score
    label: Ints


class Columns(NamedTuple):
    """What the columns of a block of scores are to the graph."""

    stay: Floats  # weight of keeping to the column for another frame
    leave: Floats
    quiet: Mask  # it is not speech
    rest: slice  # a junction takes the best of these
    ctc: bool  # rest is a blank, which may come between any two columns and must part equal ones


@dataclass(frozen=True, eq=False)
class Graph:
    """State s has moves from first[2s], which take a frame, and exits to junctions from first[2s + 1]."""

    arcs: Arcs
    columns: Columns
    junctions: int
    column: Ints  # [states]
    first: Ints
    moves: Records  # and exits

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.arcs, self.column, self.first, self.moves))


def expand(arcs: Arcs, nodes: int, spellings: Sequence[Sequence[int]], columns: Columns) -> Graph:
    rank = np.empty(len(spellings), np.int32)
    rank[sorted(range(len(spellings)), key=lambda index: tuple(spellings[index]))] = range(len(spellings))
    bounds = np.cumsum([0, *map(len, spellings)]).astype(np.int32)
    units = np.fromiter(chain.from_iterable(spellings), np.int32)
    order = np.lexsort((rank[arcs.spelling], arcs.source)).astype(np.int32)
    lengths = np.diff(bounds)
    most = nodes + lengths[arcs.spelling].sum()
    parent, column, least = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.float32)
    leaf, path = np.empty(len(order), np.int32), np.full(lengths.max() + 1, -1, np.int32)
    count = _trees(
        order, arcs.source, arcs.spelling, arcs.cost, units, bounds, nodes, path, parent, column, least, leaf
    )
    parent, column = parent[:count], column[:count].copy()
    column[:nodes] = columns.rest.start
    junctions, inner = np.arange(nodes, dtype=np.int32), np.arange(nodes, len(parent), dtype=np.int32)
    above = parent[inner]
    # A word's cost is paid as early as its prefix allows, so that the beam compares like with like.
    entry = least[above] - least[inner] + columns.leave[column[above]] * (above >= nodes)
    direct = (column[above] != column[inner]) | (not columns.ctc)
    moves = [
        (junctions, junctions, np.float32(0)),
        (inner, inner, columns.stay[column[inner]]),
        (above[direct], inner[direct], entry[direct]),
    ]
    if columns.ctc:
        within, blank_of = above >= nodes, np.zeros(len(parent), np.int32)
        branching = np.flatnonzero(np.bincount(above[within])).astype(np.int32)
        blanks = blank_of[branching] = np.arange(len(parent), len(parent) + len(branching), dtype=np.int32)
        column = np.concatenate((column, np.full(len(blanks), columns.rest.start, np.int32)))
        moves += [
            (branching, blanks, np.float32(0)),
            (blanks, blanks, np.float32(0)),
            (blank_of[above[within]], inner[within], entry[within]),
        ]
    exits = (leaf, arcs.target, least[leaf] - arcs.cost + columns.leave[column[leaf]])
    keys = np.concatenate([2 * sources for sources, _, _ in moves] + [2 * leaf + 1])
    target = np.concatenate([targets for _, targets, _ in (*moves, exits)])
    weight = np.concatenate([np.full(len(sources), w) for sources, _, w in (*moves, exits)])
    arc = np.maximum(np.arange(len(leaf) - len(keys), len(leaf), dtype=np.int32), -1)
    first = np.cumsum(np.bincount(keys + 1, minlength=2 * len(column) + 1), dtype=np.int32)
    by_key = np.argsort(keys, kind="stable")
    table, target = np.empty(len(keys), MOVE), target[by_key]
    table["target"], table["column"] = target, column[target]
    table["weight"], table["arc"] = weight[by_key], arc[by_key]
    return Graph(arcs, columns, nodes, column, first, table)


@kernel
def _trees(
    order: Ints,
    source: Ints,
    spelling: Ints,
    cost: Floats,
    units: Ints,
    bounds: Ints,
    nodes: int,
    path: Ints,
    parent: Ints,
    column: Ints,
    least: Floats,
    leaf: Ints,
) -> int:
    """Fill in each state's parent, column and least cost, and each arc's last state, and count the states.

    `order` groups prefixes, and `path` is room for the states of the last arc.
    """
    count, depth = nodes, 0
    for arc in order:
        if path[0] != source[arc]:
            path[0], depth = source[arc], 0
        length = bounds[spelling[arc] + 1] - bounds[spelling[arc]]
        for i in range(length):
            unit = units[bounds[spelling[arc]] + i]
            if i >= depth or column[path[i + 1]] != unit:
                parent[count], column[count], least[count] = path[i], unit, cost[arc]
                path[i + 1], depth, count = count, i + 1, count + 1
            least[path[i + 1]] = min(least[path[i + 1]], cost[arc])
        leaf[arc] = path[length]
    return count
