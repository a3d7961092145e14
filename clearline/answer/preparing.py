"""The slow part of asking a question: compiling its grammar, and spelling that for a model."""

from collections.abc import Hashable
from typing import NamedTuple

from clearline.acoustic.interface import Topology
from clearline.answer.phone_graph import PhoneGraph, phone_graph
from clearline.answer.phone_listener import PhoneListener
from clearline.answer.readings import Listener
from clearline.answer.word_listener import WordListener
from clearline.grammar import Grammar, compile_grammar
from clearline.grammar.cache import recalled, remembered
from clearline.options import Options

_BYTES_A_SPELLING = 300


class Compiled(NamedTuple):
    grammar: Grammar
    graph: PhoneGraph | None  # for a model that hears phones

    def listener(self, topology: Topology) -> Listener:
        if topology.phones and self.graph:
            return PhoneListener(topology, topology.phones, self.grammar, self.graph)
        return WordListener(topology, self.grammar)


class _Prepared(Options):
    _key: Hashable
    _compiled: Compiled


def prepared(options: Options, topology: Topology, found: Compiled | None = None) -> Options:
    """The same options, carrying what is `compiled` from them, so that no eviction can make it slow again."""
    if isinstance(options, _Prepared) and options._key == key_of(options, topology):
        return options
    carrier = _Prepared.model_construct(**vars(options))
    carrier._key, carrier._compiled = key_of(options, topology), found or compiled(options, topology)
    return carrier


def compiled(options: Options, topology: Topology) -> Compiled:
    """Slow for a large grammar's first time, and quick from then on."""
    key = key_of(options, topology)
    if isinstance(options, _Prepared) and options._key == key:
        return options._compiled
    return remembered(key, lambda: _compile(options, topology))


def already_compiled(options: Options, topology: Topology) -> Compiled | None:
    found: Compiled | None = recalled(key_of(options, topology))
    return found


def key_of(options: Options, topology: Topology) -> Hashable:
    """All that compiling depends on."""
    return options.grammar, options.pronunciations, topology


def _compile(options: Options, topology: Topology) -> tuple[Compiled, int]:
    grammar, graph = compile_grammar(options.grammar, topology.vocabulary), None
    # The grammar counts here too, as this keeps it alive after its own entry has gone.
    size = grammar.nbytes + 4 * len(options.pronunciations)
    if topology.phones and not grammar.dictation:
        graph = phone_graph(grammar, topology.phones, options.pronunciations)
        size += graph.graph.nbytes + _BYTES_A_SPELLING * len(graph.spellings)
    elif not grammar.dictation:
        grammar.require(topology.vocabulary)
    return Compiled(grammar, graph), size
