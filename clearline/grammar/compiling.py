"""From a grammar's text to a `Grammar`, once for each text."""

from clearline.errors import ClearlineError
from clearline.grammar.builtins import find_builtin
from clearline.grammar.cache import remembered
from clearline.grammar.grammar import Grammar
from clearline.grammar.language import Language
from clearline.grammar.limits import MOST_CHARACTERS, MOST_GRAMMARS, bad
from clearline.grammar.notations import notation_of
from clearline.grammar.notations.phrase_list import parse_phrases
from clearline.grammar.phrases import Phrases


def compile_grammar(text: str | tuple[str, ...], vocabulary: tuple[str, ...] = ()) -> Grammar:
    """One grammar, or several that are active at once. `vocabulary` is what bare `words` stands for."""
    texts = (text,) if isinstance(text, str) else text
    if not 1 <= len(texts) <= MOST_GRAMMARS:
        raise bad(f"give from 1 to {MOST_GRAMMARS} grammars, not {len(texts)}")
    if sum(map(len, texts)) > MOST_CHARACTERS:
        raise bad(f"it is longer than {MOST_CHARACTERS:,} characters")
    return remembered((texts, vocabulary), lambda: _compile(texts, vocabulary))


def _compile(texts: tuple[str, ...], vocabulary: tuple[str, ...]) -> tuple[Grammar, int]:
    languages: list[Language] = []
    for place, text in enumerate(texts):
        try:
            languages.append(_language(text, vocabulary))
        except ClearlineError as error:
            which = f"grammar {place + 1} of {len(texts)}" if len(texts) > 1 else "grammar"
            raise ClearlineError(error.code, error.message.replace("grammar", which, 1)) from None
    grammar = Grammar(languages, sum(map(len, texts)))
    return grammar, grammar.nbytes


def _language(text: str, vocabulary: tuple[str, ...]) -> Language:
    text = text.removeprefix("\ufeff")
    if not notation_of(text):
        return find_builtin(text, vocabulary) or Phrases(parse_phrases(text))
    from clearline.grammar.ruled import compile_rules  # its parsers are slow to import

    return compile_rules(text)
