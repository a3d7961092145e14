"""Letters as people say them over a phone."""

from clearline.grammar.automaton import LETTER_A
from clearline.grammar.builtins.groups import DOUBLE_COST, times
from clearline.grammar.rules import Expansion, Repeat, Tag, either, maybe, rare, series

# What each way of speaking costs against a plain letter, in nats.
NATO_COST = 1.0  # for a run of them
LEAVING_NATO_COST = 2.0  # who starts on that alphabet mostly keeps to it
EXAMPLE_COST = 2.0  # "b as in boy"
ZED_COST = 0.5

# For each letter, its NATO word and then the examples that people reach for.
_EXAMPLES = """
alpha|alfa apple adam able alice andrew america anna
bravo boy baker bob ball banana bear bed book boston bill
charlie cat charles car carl charlotte california chicago candy cake
delta dog david daniel door duck denver dad dan
echo edward elephant egg easy eagle edgar eric elizabeth
foxtrot frank fox fred freddie fish father family fire frog
golf george girl goat good green gary grape god
hotel henry harry house horse hat happy hello home
india ida ice indigo igloo isaac island item italy ink idaho
juliet|juliett john jack james joe jump june july jane
kilo king kite kevin kangaroo kitten key karen kate
lima larry love lion lincoln london lemon linda lucy
mike mary michael mother man monkey money mouse mom
november nancy nora no nick number nurse north night
oscar orange ocean oliver open octopus ohio owl
papa paul peter pizza pig paris pen people peach
quebec queen question quick quiet quarter quack
romeo robert roger red rabbit richard rose rain radio
sierra sam sugar snake sally susan sun sarah smith samuel
tango tom thomas tiger tommy table tree texas toy
uniform umbrella uncle union unicorn under up united utah
victor victory victoria violet van virginia vincent violin
whiskey|whisky william water walter washington window white
x_ray xylophone xerox
yankee yellow young yes yoyo york yesterday
zulu zebra zoo zero zipper zachary
"""


def letters(between: Expansion) -> Expansion:
    """One or more, or `between`. A letter's tag is its capital, but "o" where it may be a zero."""
    plain, told, coded = [], [], []
    for line in _EXAMPLES.split("\n")[1:-1]:
        nato, *examples = (word.replace("_", " ") for word in line.split())
        name = {"a": LETTER_A, "z": either("z|zee", rare(ZED_COST, "zed"))}.get(line[0], line[0])
        tag = Tag(line[0].upper())
        plain.append(series(name, Tag("o") if name == "o" else tag))
        coded.append(series(nato, tag))
        told.append(series(name, rare(EXAMPLE_COST, "as in|for|like"), either(nato, *examples), tag))
    # Cheaper than two of U.
    double_u = rare(DOUBLE_COST - 1, "double u", Tag("W"))
    named = either(series(maybe(times()), either(*plain)), *told, double_u, between)
    run = rare(NATO_COST, series(either(*coded), Repeat(either(*coded, between), 0, None)))
    return either(run, series(Repeat(either(named, rare(LEAVING_NATO_COST, run)), 1, None), maybe(run)))
