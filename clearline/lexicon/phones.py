"""The sounds that words are made of."""

from collections.abc import Iterable

Pronunciation = tuple[str, ...]
Ways = tuple[Pronunciation, ...]  # to say one word, likeliest first

# ARPAbet without stress. AX is the unstressed AH. Model files depend on the order.
PHONES = tuple(
    """AA AE AH AO AW AX AY B CH D DH EH ER EY F G HH IH IY JH
    K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH""".split()
)


def without_stress(arpabet: Iterable[str]) -> Pronunciation:
    return tuple("AX" if phone == "AH0" else phone.rstrip("012") for phone in arpabet)


def packed(phones: Pronunciation) -> bytes:
    """A byte for each phone, counted from 1 so that 0 can pad."""
    return bytes(PHONES.index(phone) + 1 for phone in phones)


def unpacked(codes: bytes) -> Pronunciation:
    return tuple([PHONES[code - 1] for code in codes])
