"""Decisions, timers and the keypad, on scores written by hand so that each case is exact."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from clearline.acoustic.interface import FILLERS, Scores, Topology, curves
from clearline.answer.decoder import Decoder
from clearline.answer.meter import SILENT
from clearline.grammar.builtins.digits import is_valid_card
from clearline.options import Options
from clearline.recognizer import Recognizer, advance
from clearline.results import Final
from clearline.text import DIGIT_WORDS, spoken_words

WORDS = (*DIGIT_WORDS, "oh", "yes", "no", *FILLERS)
FREE = np.zeros(3 * len(WORDS), np.float32)
TOPOLOGY = Topology(WORDS, 3, 1, 320, FREE, FREE, 0.0, 17.0, 1.0)
CARD = "4539148803436467"


def frames(*script):
    """Text is said at 0.24 s a word, a number is seconds of silence, and a negative one seconds of loss.

    A dict is one uncertain word: each reading (None for silence) with its log odds.
    """
    rows, lost = [], []
    for item in script:
        if isinstance(item, int | float):
            slots, count = [{None: 0}], round(abs(item) * 25)
        else:
            slots, count = [item] if isinstance(item, dict) else [{word: 0} for word in spoken_words(item)], 6
        for slot in slots:
            block = np.full((count, TOPOLOGY.states), -30, np.float32)
            for word, odds in slot.items():
                block[range(count), -1 if word is None else WORDS.index(word) * 3 + np.arange(6) // 2] = (
                    odds / count
                )
            rows.append(block)
            lost += [isinstance(item, float | int) and item < 0] * count
    return Scores(np.concatenate(rows), np.float32(lost), np.float32(lost))


class Scripted:
    """An acoustic model that gives written scores, 280 ms late as the neural one does."""

    topology, active = TOPOLOGY, None

    def __init__(self, scores):
        self.scores, self.heard, self.given = scores, 0, 0

    def open(self, options):
        return self

    def score(self, streams, audio):
        self.heard += len(audio[0].samples)
        start, self.given = self.given, max(0, self.heard // 320 - (0 if audio[0].last else 7))
        return [Scores(*(part[start : self.given] for part in self.scores))]


def events(*script, keys=(), chunk=10**6, **options):
    scores = frames(*script)
    recognizer, lost = Recognizer(acoustic=Scripted(scores), **options), np.repeat(scores.lost > 0, 320)
    presses, found = {round(time * 8000): key for time, key in keys}, []
    for start, end in pairwise(sorted({*range(0, len(lost), 320 * chunk), *presses, len(lost)})):
        recognizer.feed(np.zeros(end - start, np.float32), lost[start:end])
        if end in presses:
            recognizer.press(presses[end])
        if chunk < 10**6:
            found += advance([recognizer])[0]
    return found + recognizer.finish()


def pushed(decoder, scores):
    return decoder.push(scores, np.tile(np.float32([SILENT, 0, 0]), (len(scores.values), 1)))


def finals(*script, **options):
    return [event for event in events(*script, **options) if isinstance(event, Final)]


def outcomes(*script, **options):
    return [(final.status, final.value, final.reason, final.time) for final in finals(*script, **options)]


def test_a_complete_answer_ends_sooner_than_a_prefix():
    assert outcomes("1234", 5, grammar="digits?length=4") == [("match", "1234", "silence", 1.76)]
    assert outcomes("123", 5, grammar="digits?length=4") == [("no-match", None, "silence", 2.72)]


def test_a_pause_between_groups_does_not_end_a_card():
    script = [part for at in range(0, 16, 4) for part in (CARD[at : at + 4], 1.5)]
    assert [final.value for final in finals(*script, 3, grammar="card")] == [CARD]


def test_recognition_goes_on_after_a_final_with_word_times():
    first, second = finals(1, "yes", 2, "no", grammar="boolean")
    assert (first.value, second.value, second.reason) == ("yes", "no", "end")
    assert [(word.start, word.end) for word in first.words + second.words] == [(1.0, 1.24), (3.24, 3.48)]


def test_loss_is_not_silence():
    assert outcomes("yes", -0.4, 2, grammar="boolean", threshold=0)[0][3] == 0.24 + 0.4 + 0.8


def test_no_input_fires_once_and_noise_does_not_stop_it():
    found = events(0.2, "<noise>", 9, no_input_ms=1000)
    assert [(event.type, event.status, event.time) for event in found] == [("final", "no-input", 1.0)]
    assert [final.status for final in finals(0.6, "1", 9, no_input_ms=1000)] == ["match"]


def test_the_cap_never_accepts_part_of_an_answer():
    first = finals("1234567890", max_speech_ms=1000)[0]
    assert (first.status, first.reason, first.text) == ("no-match", "max-speech", "one two three four five")


def test_speech_start_comes_first_and_partials_grow():
    found = events(1, "12", 0.4, chunk=1)
    assert (found[0].type, found[0].time) == ("speech-start", 1.0)
    assert [event.text for event in found if event.type == "partial"] == ["one", "one two"]


def test_three_digits_are_not_padded_nor_five_trimmed():
    for script in (("12", {None: 0, "eight": -2}, "3"), ("12345",)):
        assert [final.status for final in finals(*script, grammar="digits?length=4")] == ["no-match"]
    padded = finals("12", {None: 0, "eight": -0.5}, "3", grammar="digits?length=4")[0]
    assert (padded.status, [word.inferred for word in padded.words]) == (
        "no-match",
        [False, False, True, False],
    )


def test_one_length_has_its_own_calibration(monkeypatch):
    monkeypatch.setattr(
        Scripted, "topology", replace(TOPOLOGY, calibration=curves({"length_calibration": (1.0, 1.0, 0.0)}))
    )
    script = ("123", {"four": 0, "five": -1})
    fixed, several, free = (
        finals(*script, grammar=f"digits{g}")[0] for g in ("?length=4", "?length=4,6", "")
    )
    assert (fixed.confidence, fixed.value) == (pytest.approx(1 / (1 + np.exp(-2)), abs=0.01), "1234")
    assert several.confidence == free.confidence == pytest.approx(1 / (1 + np.exp(-1)), abs=0.01)


@pytest.mark.parametrize(("offset", "logit"), [(-1.0, 4.5), (1.0, 5.5)])
def test_cards_have_their_own_calibration_which_never_raises_their_share(monkeypatch, offset, logit):
    monkeypatch.setattr(
        Scripted, "topology", replace(TOPOLOGY, calibration=curves({"card_calibration": (offset, 1.0, 0.0)}))
    )
    right, wrong = (DIGIT_WORDS[(int(CARD[5]) + step) % 10] for step in (0, 1))
    (final,) = finals(CARD[:5], {right: 0, wrong: -2}, CARD[6:], grammar="card")
    assert np.log(final.confidence / (1 - final.confidence)) == pytest.approx(logit, abs=0.1)


def test_a_digit_that_the_checksum_chose_is_inferred():
    (final,) = finals(CARD[:5], {"five": 0, "four": -1}, CARD[6:], grammar="card")
    assert final.value == CARD
    assert [index for index, word in enumerate(final.words) if word.inferred] == [5]
    assert final.confidence < finals(CARD, grammar="card")[0].confidence - 0.05


def test_the_checksum_cannot_make_an_unlikely_card_certain():
    (final,) = finals(CARD[:5], {"five": 0, "four": -7}, CARD[6:], grammar="card")
    assert (final.status, final.text.split()[5]) == ("no-match", "five")


def test_a_gap_that_could_hide_a_digit():
    (open_ended,), (fixed,) = finals("12", -0.6, "34"), finals("12", -0.6, "34", grammar="digits?length=4")
    assert (open_ended.status, open_ended.text) == ("no-match", "one two three four")
    assert any(word.inferred for word in open_ended.words)
    assert open_ended.confidence < fixed.confidence < finals("12", -0.12, "34")[0].confidence


def test_confidence_and_alternatives_are_shares_of_the_odds():
    (final,) = finals("1", {"five": 0, "nine": -1}, {"oh": 0, "zero": 0}, alternatives=3)
    assert final.confidence == pytest.approx(1 / (1 + np.exp(-1)), abs=1e-3)
    assert [word.confidence for word in final.words] == pytest.approx([1, final.confidence, 1], abs=1e-3)
    assert [(other.value, round(other.confidence, 2)) for other in final.alternatives] == [("190", 0.27)]
    assert finals("1", {"five": 0, "nine": -1}, threshold=0.7)[0].value == "15"


def test_other_speech():
    assert [final.status for final in finals("<speech> <speech>", 3)] == ["no-match"]
    assert [final.status for final in finals("<speech> <speech> 4 <speech>")] == ["no-match"]
    assert [final.value for final in finals("yes <speech>", grammar="boolean")] == ["yes"]
    assert [final.value for final in finals("12 <noise> 34", grammar="digits?length=4")] == ["1234"]
    assert [final.status for final in finals("nine", grammar="boolean")] == ["no-match"]


@pytest.mark.parametrize(
    ("grammar", "said"), [("1234|4321", "12934"), ("1|2|3", "17"), ("digits", "1 2 no 3"), ("yes", "no yes")]
)
def test_a_known_word_is_never_skipped_to_fit(grammar, said):
    assert [final.status for final in finals(said, grammar=grammar)] == ["no-match"]


@pytest.mark.parametrize(
    ("grammar", "script"),
    [
        ("digits", ("12", -0.16, 0.04, -0.16, 0.04, -0.16, "4")),
        ("digits", (-1.5, 1.2, "5678")),
        ("digits?length=4,5", ("12", -0.5, "34")),
        ("card", ("3782822", -0.36, "46310005")),
    ],
)
def test_loss_that_could_hide_a_digit_rejects(grammar, script):
    assert [final.status for final in finals(*script, grammar=grammar)] == ["no-match"]
    sound = [abs(item) if isinstance(item, float) else item for item in script]
    assert [final.status for final in finals(*sound, grammar=grammar)] == ["match"]


def test_a_gap_counts_against_the_answer_after_it_too():
    assert [final.status for final in finals("12", 1.88, -1, 0.4, "34")] == ["no-match", "no-match"]


def test_loss_that_could_hide_a_key_rejects_an_open_length():
    keys = [(0.2, "1"), (0.4, "2"), (0.8, "4"), (1.0, "#")]
    assert [final.value for final in finals(0.52, -0.12, 2, keys=keys)] == [None]
    assert [final.value for final in finals(0.52, -0.12, 2, keys=keys, grammar="digits?length=3")] == ["124"]


def test_the_tail_of_a_capped_answer_is_not_an_answer():
    assert {final.status for final in finals("1234567", 3, max_speech_ms=1000)} == {"no-match"}


def test_no_input_waits_out_an_outage_and_a_prompt():
    assert outcomes(-3, 1, no_input_ms=2000) == [("no-input", None, "no-input", 3.04)]
    decoder = Decoder(TOPOLOGY, Options(no_input_ms=1000, hold_timers=True), 0.0)
    assert pushed(decoder, frames(4)) == []
    decoder.start_timers(4 * 8000)
    assert [final.time for final in pushed(decoder, frames(4))] == [5.0]


def pressed(keys, every=0.2):
    return [(every * (index + 1), key) for index, key in enumerate(keys)]


@pytest.mark.parametrize(
    ("grammar", "keys", "expected"),
    [
        ("digits", "042#", [("match", "042", "terminator", 0.8)]),
        ("digits", "042", [("match", "042", "interdigit", 3.6)]),
        ("digits?length=2", "42", [("match", "42", "complete", 1.2)]),
        ("digits?length=2", "421#", [("no-match", None, "terminator", 0.8)]),
        ("digits", "4*#", [("no-match", None, "terminator", 0.6)]),
        ("boolean", "2", [("match", "no", "complete", 1.0)]),
        ("card", CARD + "#", [("match", CARD, "terminator", 3.4)]),
        ("card", CARD[:-1] + "0#", [("no-match", None, "terminator", 3.4)]),
    ],
)
def test_keys_go_through_the_grammar(grammar, keys, expected):
    assert outcomes(8, keys=pressed(keys), grammar=grammar, no_input_ms=1000) == expected
    assert finals(8, keys=pressed(keys), grammar=grammar)[0].mode == "dtmf"


def test_keys_replace_speech_under_way_and_speech_works_after_them():
    keyed, spoken = finals("99", 1, "5", keys=[(0.6, "1"), (0.8, "#")])
    assert (keyed.value, keyed.mode, spoken.value, spoken.mode) == ("1", "dtmf", "5", "speech")


@pytest.mark.parametrize("chunk", [1, 3, 17])
def test_chunking_changes_no_final(chunk):
    script = (20, "12", -0.4, {"five": 0, "nine": -1}, 3, "<speech>", 9, "7")
    options = {"keys": [(27, "4"), (27.3, "#")], "no_input_ms": 500, "alternatives": 2}
    assert finals(*script, chunk=chunk, **options) == finals(*script, **options)


def test_long_silence_keeps_no_history():
    decoder, minute = Decoder(TOPOLOGY, Options(), 0.0), frames(60)
    assert not [event for _ in range(20) for event in pushed(decoder, minute)]
    assert len(decoder._hearing.lost) <= 10 * 25


@pytest.mark.parametrize("seed", range(20))
def test_no_alternative_outranks_its_final(seed):
    rng = np.random.default_rng(seed)
    script = [dict(zip(rng.choice(WORDS, 4), rng.uniform(-6, 0, 4), strict=True)) for _ in range(3)]
    for grammar in ("digits", "digits?length=3", "boolean"):
        for final in finals(*script, grammar=grammar, alternatives=10):
            assert all(other.confidence <= final.confidence for other in final.alternatives)


def test_a_pause_after_a_valid_start_does_not_end_a_card():
    start = next(f"453914880343{last}" for last in range(10) if is_valid_card(f"453914880343{last}"))
    card = next(f"{start}12{last}" for last in range(10) if is_valid_card(f"{start}12{last}"))
    assert [final.value for final in finals(start, 2.6, card[13:], 3, grammar="card")] == [card]


@pytest.mark.parametrize(
    ("script", "options"),
    [
        (("1234", 3), {"grammar": "digits?length=4"}),
        (("12", 0.6, "34", 3), {"complete_ms": 200, "incomplete_ms": 1000}),
        (("1234567890", 3), {"max_speech_ms": 1000}),
        ((1, {"five": 3, None: 0}, 3), {}),
        ((3,), {"no_input_ms": 1000}),
    ],
)
def test_waiting_for_the_horizon_delays_no_final(script, options):
    def when(beat):
        scores, found = frames(*script), []
        recognizer = Recognizer(acoustic=Scripted(scores), **options)
        for frame in range(len(scores.values)):
            recognizer.feed(np.zeros(320, np.float32))
            if frame % beat == 0 or recognizer.could_conclude():
                found += [frame for event in advance([recognizer])[0] if isinstance(event, Final)]
        return found

    assert when(1) and all(when(beat) == when(1) for beat in (5, 6, 7))
