"""What callers say around any answer, or instead of one. What may be skipped holds no number or negation."""

HESITATIONS = ("um", "uh")

_THINGS = (
    "number, pin, pin number, code, card number, account number, phone number, zip code, date, "
    "date of birth, birthday, amount, answer, name, address, zip"
)
_OPENINGS = (
    "it's, it is, it was, that's, that is, that would be, it should be, i said, i think it's, let me see, "
    "let's see, okay, oh, well, so, sure, yes, yeah, hi, hello, please, just, the, an, i'd like, "
    "i would like, i want, i need, i'd like to, i would like to, i want to, i need to, can i have, "
    "can i get, give me, get me, speak to, talk to, speak to a, talk to a, enter, that was, "
    "that's gonna be, alright"
)
LEAD_INS = (
    *_OPENINGS.split(", "),
    *(f"{whose} {thing} is" for whose in ("my", "the") for thing in _THINGS.split(", ")),
)
NEGATIONS = ("no", "not", "don't", "never", "i don't want")
SIGN_OFFS = ("please", "thanks", "thank you", "thank you very much", "i think")
# What callers say instead of an answer. Some sound like one, so they must compete with it.
STALLS = (
    "one second, one moment, one minute, just a second, just a moment, just a minute, hold on, hang on, "
    "wait, not yet, not now, not sure, i'm not sure, i don't know, no idea, what, sorry, pardon, excuse me"
).split(", ")
