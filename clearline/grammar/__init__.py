"""Grammars: which word sequences are answers, and what each one means. Nothing here knows of sound."""

from clearline.grammar.automaton import GARBAGE, Automaton
from clearline.grammar.compiling import compile_grammar
from clearline.grammar.files import read_grammar
from clearline.grammar.grammar import Grammar
from clearline.grammar.language import Meaning

__all__ = ["GARBAGE", "Automaton", "Grammar", "Meaning", "compile_grammar", "read_grammar"]
