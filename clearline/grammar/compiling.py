"""From a grammar's text to a `Grammar`, once for each text."""

import threading

from cachetools import LRUCache, cached

from clearline.collector import no_collection
from clearline.errors import ClearlineError
from clearline.grammar.builtins import find_builtin
from clearline.grammar.grammar import Grammar
from clearline.grammar.language import Language
from clearline.grammar.limits import MOST_CHARACTERS, MOST_GRAMMARS, bad
from clearline.grammar.notations import notation_of
from clearline.grammar.notations.phrase_list import parse_phrases
from clearline.grammar.phrases import Phrases

_CACHE_BYTES = 128 << 20
_cache: LRUCache[object, tuple[Grammar, int]] = LRUCache(_CACHE_BYTES, lambda entry: entry[1])


def compile_grammar(text: str | tuple[str, ...], vocabulary: tuple[str, ...] = ()) -> Grammar:
    """One grammar, or several that are active at once. `vocabulary` is what bare `words` stands for."""
    texts = (text,) if isinstance(text, str) else text
    if not 1 <= len(texts) <= MOST_GRAMMARS:
        raise bad(f"give from 1 to {MOST_GRAMMARS} grammars, not {len(texts)}")
    if sum(map(len, texts)) > MOST_CHARACTERS:
        raise bad(f"it is longer than {MOST_CHARACTERS:,} characters")
    return _compile(texts, vocabulary)[0]


# The condition makes calls that want the same new grammar wait for one compilation.
@cached(_cache, condition=threading.Condition())
def _compile(texts: tuple[str, ...], vocabulary: tuple[str, ...]) -> tuple[Grammar, int]:
    """The grammar, and about how many bytes it holds."""
    languages: list[Language] = []
    for place, text in enumerate(texts):
        try:
            with no_collection():
                languages.append(_language(text, vocabulary))
        except ClearlineError as error:
            which = f"grammar {place + 1} of {len(texts)}" if len(texts) > 1 else "grammar"
            raise ClearlineError(error.code, error.message.replace("grammar", which, 1)) from None
    size = 20_000 + 4 * sum(map(len, texts)) + 400 * sum(language.size for language in languages)
    return Grammar(languages), min(size, _CACHE_BYTES)


def _language(text: str, vocabulary: tuple[str, ...]) -> Language:
    text = text.removeprefix("\ufeff")
    if not notation_of(text):
        return find_builtin(text, vocabulary) or Phrases(parse_phrases(text))
    from clearline.grammar.ruled import compile_rules  # its parsers are slow to import

    return compile_rules(text)
