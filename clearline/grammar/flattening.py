"""One automaton for a set of rules, with each reference written out in place."""

from clearline.grammar.automaton import Automaton
from clearline.grammar.limits import MOST_ARCS, too_large
from clearline.grammar.linking import START_RULE, Linker
from clearline.grammar.network import Network
from clearline.grammar.rules import Choice, Expansion, Reference, Repeat, Series
from clearline.grammar.subsets import automaton_of


def check_size(linker: Linker) -> None:
    """Refuse what would expand too far, without expanding it."""
    sizes = {uri: builtin.size for uri, builtin in linker.builtins.items()}

    def size(tree: Expansion) -> int:
        match tree:
            case Series(parts):
                return sum(map(size, parts)) or 1
            case Choice(options):
                return sum(size(option) for option, _ in options) or 1
            case Repeat(body, least, most):
                return 1 + size(body) * (max(least, 1) if most is None else most)
            case Reference(uri):
                if uri not in sizes:
                    sizes[uri] = 1  # for a rule that refers to itself
                    sizes[uri] = min(size(linker.rules[uri].tree), MOST_ARCS + 1)
                return sizes[uri]
        return 1

    if size(linker.rules[START_RULE].tree) > MOST_ARCS:
        raise too_large()


def flatten(linker: Linker) -> Automaton:
    """A rule that refers to itself becomes a loop. That may admit too much, which matching then rejects."""
    open_rules: dict[str, tuple[int, int]] = {}

    def link(reference: Reference, source: int, target: int, cost: float) -> None:
        if (uri := reference.uri) in linker.builtins:
            network.embed(linker.builtins[uri].automaton, source, target, cost)
            return
        first, last = open_rules.get(uri) or (network.state(), network.state())
        network.step(source, first, cost)
        network.step(last, target)
        if uri not in open_rules:
            open_rules[uri] = first, last
            network.add(linker.rules[uri].tree, first, last)
            del open_rules[uri]

    network = Network(link)
    network.add(linker.rules[START_RULE].tree)
    return automaton_of(network)
