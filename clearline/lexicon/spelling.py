"""The ways to say a typed word: as itself, as its letters, or as what it is short for."""

import re
import unicodedata

from clearline.lexicon.numbers import Words, cardinal, ordinal

# Each is always said in full. Underscores join the words of one reading.
_SHORT = """
dr=doctor,drive st=saint,street mr=mister mrs=missus jr=junior sr=senior,sister mt=mount ft=fort,feet,foot
ave=avenue blvd=boulevard rd=road ln=lane hwy=highway pkwy=parkway ste=suite,saint dept=department
acct=account appt=appointment ltd=limited intl=international govt=government mgr=manager mgmt=management
svc=service pmt=payment amt=amount bldg=building ctr=center asst=assistant sgt=sergeant capt=captain
lt=lieutenant etc=et_cetera vs=versus lb=pound,pounds lbs=pounds hrs=hours mph=miles_per_hour
kg=kilograms,kilogram mg=milligrams,milligram km=kilometers,kilometer gb=gigabytes,gigabyte,gig
mb=megabytes,megabyte
"""
# Each is also a word or a name, or is said as it is typed.
_ALSO = """
ms=miz prof=professor rev=reverend gen=general gov=governor inc=incorporated corp=corporation co=company
apt=apartment ext=extension ct=court pl=place sq=square oz=ounces,ounce hr=hour min=minutes,minute
info=information misc=miscellaneous ok=okay okay=ok rx=prescription jan=january feb=february apr=april
aug=august sep=september sept=september oct=october nov=november dec=december mon=monday tue=tuesday
tues=tuesday thu=thursday thur=thursday thurs=thursday fri=friday
"""
# Each is short for something only when a full stop follows.
_DOTTED = "mar=march jun=june jul=july wed=wednesday sat=saturday sun=sunday n=north s=south e=east w=west"


def _table(text: str) -> dict[str, list[Words]]:
    entries = (entry.split("=") for entry in text.split())
    return {short: [tuple(way.split("_")) for way in ways.split(",")] for short, ways in entries}


SHORT, ALSO, DOTTED = _table(_SHORT), _table(_ALSO), _table(_DOTTED)
_ROMAN = {"II": 2, "III": 3, "IV": 4, "VI": 6, "VII": 7, "VIII": 8, "IX": 9, "XI": 11, "XII": 12}
_NEVER_INITIALS = frozenset(
    """yes no the and for of to in on at by my me is be do go up or not new old pay you our out off all one
    two six ten get car buy end how why can now day san los las van help back stop exit main menu
    next more none bill four five nine zero""".split()
)
_UNACCENTED = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i"}
)


def letters(word: str) -> Words:
    """The letter A is "a.", since "a" is the article."""
    return tuple("a." if letter == "a" else letter for letter in word.lower() if letter.isalpha())


def unaccented(word: str) -> str:
    """A lower-case Latin word in ASCII. Other scripts stay as they are."""
    if word.isascii():
        return word
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)).translate(_UNACCENTED)
    return plain if plain.isascii() else word


def has_vowel(word: str) -> bool:
    return not set(word).isdisjoint("aeiouy")


def word_ways(typed: str, longest_initials: int, dotted: bool) -> list[Words]:
    """Capitals may be initials if they are no longer than `longest_initials`."""
    word = typed.lower()
    if not word.isascii():
        # A whole-word model may have been trained on the accented spelling.
        return [(unaccented(word),), (word,)]
    ways = [*SHORT.get(word, [(word,)]), *ALSO.get(word, ()), *(DOTTED.get(word, ()) if dotted else ())]
    if typed in _ROMAN:
        ways = [cardinal(_ROMAN[typed]), ("the", *ordinal(_ROMAN[typed])), *ways]
    if initials := re.fullmatch(r"([A-Z]{2,})('?s|'S)?", typed):
        stem = initials[1].lower()
        spelled = letters(stem)
        if initials[2]:
            spelled = (*spelled[:-1], stem[-1] + "'s")
        if not has_vowel(stem) and len(stem) <= 6 and word not in SHORT:
            ways.insert(0, spelled)
        elif len(stem) <= longest_initials and stem not in _NEVER_INITIALS:
            ways.append(spelled)
    elif (parts := re.fullmatch(r"([A-Z]?[a-z]+)([A-Z][a-z]+|[A-Z]+)", typed)) and parts[1] not in (
        "Mc",
        "Mac",
    ):
        ways.append((parts[1].lower(), *(letters(parts[2]) if parts[2].isupper() else (parts[2].lower(),))))
    return ways
