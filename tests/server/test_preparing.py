"""What is compiled for a question: cached within a bound, and carried by the call that uses it."""

import asyncio
import gc
import threading
import tracemalloc
from itertools import product

import numpy as np
import pytest

from clearline import ClearlineError, Recognizer
from clearline.acoustic.loading import load_model
from clearline.answer import preparing
from clearline.collector import no_collection
from clearline.grammar import cache
from clearline.options import Options
from clearline_server.catalogue import Choice
from clearline_server.compiler import Compiler


@pytest.fixture
def builds(monkeypatch):
    """The thread of each compilation, from an empty cache."""
    threads, compile_ = [], preparing._compile
    monkeypatch.setattr(
        preparing, "_compile", lambda *a: threads.append(threading.get_ident()) or compile_(*a)
    )
    cache._cache.clear()
    return threads


def test_a_call_keeps_its_grammars_when_the_cache_forgets_them(builds):
    recognizer = Recognizer(grammar="sales|support")
    recognizer.listen(Options(grammar="red|green"))
    cache._cache.clear()
    recognizer.conclude()
    recognizer.push(np.zeros(800, np.float32))
    assert recognizer.finish() and len(builds) == 2
    assert recognizer.options == Options(grammar="red|green")


def test_prepared_options_are_compiled_again_for_another_grammar_or_model():
    english, neural = load_model("english").topology, load_model("neural").topology
    options = preparing.prepared(Options(grammar="yes|no"), english)
    assert preparing.compiled(options, english).graph and not preparing.compiled(options, neural).graph
    assert preparing.compiled(options.model_copy(update={"grammar": "red|green"}), english).grammar.expects(
        "red"
    )


def test_a_server_compiles_once_and_never_on_its_loop(builds):
    model, compiler = load_model("english"), Compiler()

    async def ask(grammar):
        choices = (Choice(Options(grammar=grammar, alternatives=n), model) for n in range(10))
        return await asyncio.gather(*map(compiler.prepare, choices))

    choices = asyncio.run(ask("sales|support"))
    cache._cache.clear()
    assert [Recognizer(*choice).options.alternatives for choice in choices] == list(range(10))
    assert len(builds) == 1 and builds != [threading.get_ident()]
    with pytest.raises(ClearlineError, match="missing"):
        asyncio.run(ask("(sales|support"))
    assert not compiler._running


def test_the_cache_counts_what_it_really_holds(builds):
    Recognizer(grammar="zorblat")  # loads the lexicon
    words = ["".join(parts) for parts in product(["mar", "ten", "so", "li", "dor", "ka", "vin"], repeat=3)]
    text = "|".join(f"{first} {last}" for first in words[:20] for last in words[::3])
    cache._cache.clear()
    tracemalloc.start()
    Recognizer(grammar=text)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    (counted,) = (size for thing, size in cache._cache.values() if isinstance(thing, preparing.Compiled))
    assert 0.9 * held < counted < 2.5 * held


def test_overlapping_rests_put_the_collector_back():
    first, second = no_collection(), no_collection()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert not gc.isenabled()
    second.__exit__(None, None, None)
    assert gc.isenabled()
