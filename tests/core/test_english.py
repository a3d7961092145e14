"""Any word, with the default model, on synthesised speech."""

import numpy as np
import pytest

from clearline import ClearlineError, Recognizer, transcribe
from clearline.acoustic.loading import bundled_path, load_model
from clearline.acoustic.modelfile import ModelFile
from clearline.audio.files import read_audio
from clearline.options import Options
from clearline.sample import SAMPLE_PATH
from clearline.units import Audio
from clearline_channel import Channel
from clearline_channel.noise import add_background
from clearline_lab.english.surroundings import music

MENU = "pharmacy|warranty claims|travel insurance|reception|Dr. O'Neil"
PIZZA = """#ABNF 1.0;
language en-US;
root $order;
tag-format <semantics/1.0>;
$order = (two {out.count = 2;} | five {out.count = 5;}) $topping {out.topping = meta.topping.text;} pizzas;
$topping = mushroom | spinach | pepperoni;
"""
SKIPPING = "#ABNF 1.0;\nlanguage en-US;\nroot $r;\n$r = $GARBAGE (passport {p} | luggage {l});"


def values(samples, **options):
    return [final.value for final in transcribe(samples, **options).finals if final.status == "match"]


@pytest.mark.parametrize(
    ("said", "grammar", "value"),
    [
        ("travel insurance", MENU, "travel insurance"),
        ("doctor O'Neil", MENU, "Dr. O'Neil"),
        ("I would like reception, please", MENU, "reception"),
        ("reception, please", MENU + "|please hold", "reception"),
        ("five spinach pizzas", PIZZA, {"count": 5, "topping": "spinach"}),
        ("my number is four one five nine", "digits", "4159"),
        ("five two nine thanks", "digits", "529"),
        ("eight four two please", "digits", "842"),
        pytest.param(
            *("five nine zero, thank you", "digits", "590"),
            marks=pytest.mark.xfail(
                strict=True, reason='one voice\'s "thank you" is accepted as "seven two"'
            ),
        ),
        ("double four, seven", "digits", "447"),
        ("yes, that's right", "boolean", "yes"),
        ("no thank you", "boolean", "no"),
        ("half past seven in the morning", "time", "0730a"),
        ("foxtrot tango seven", "alphanumeric", "FT7"),
    ],
)
def test_answers(say, said, grammar, value):
    heard = [values(say(said, voice), grammar=grammar) for voice in ("rms", "slt", "awb", "kal16")]
    assert heard.count([value]) >= 2 and all(found in ([], [value]) for found in heard)


@pytest.mark.parametrize("voice", ["rms", "slt", "awb"])
@pytest.mark.parametrize(
    ("said", "grammar", "allowed"),
    [
        ("thirty", "digits", "30"),
        ("one hundred", "digits", "100"),
        ("B, K, J", "digits", None),
        ("one second please", "digits", None),
        ("one second please", "date", None),
        ("not yet", "boolean", None),
        ("I don't know", "boolean", None),
        ("not the pharmacy", MENU, None),
        ("no, not reception", MENU, None),
        ("travel agency", MENU, None),
        ("what time is it", MENU, None),
        ("five spinach salads", PIZZA, None),
    ],
)
def test_other_words_give_their_own_value_or_none(say, voice, said, grammar, allowed):
    assert values(say(said, voice), grammar=grammar) in ([], [allowed])


@pytest.mark.parametrize("voice", ["rms", "slt", "awb"])
def test_a_hesitation_is_no_digit(say, voice):
    heard = transcribe(say("four one, um, five nine", voice), grammar="digits?length=4")
    assert heard.text == "four one five nine"


def test_garbage_skips_any_words(say):
    said = [say("somebody has taken my luggage", voice) for voice in ("rms", "slt", "awb", "kal16")]
    finals = [final for speech in said for final in transcribe(speech, grammar=SKIPPING).finals]
    assert [final.text for final in finals] == ["luggage"] * 4
    assert [final.value for final in finals].count("l") >= 3


def test_garbage_is_in_no_partial(say):
    recognizer, speech = Recognizer(grammar=SKIPPING), np.pad(say("somebody has taken my luggage"), (0, 8000))
    events = [event for piece in np.array_split(speech, 30) for event in recognizer.push(piece)]
    assert {event.text for event in events if event.type == "partial"} - {""} == {"luggage"}


def test_a_caller_who_has_only_led_in_gets_longer_to_think(say):
    speech = np.concatenate([say("my number is"), np.zeros(20_000, np.float32), say("four one five nine")])
    assert [final.value for final in transcribe(speech).finals] == ["4159"]


def test_a_hang_up_amid_a_longer_word_is_no_match(say):
    speech = say("nobody")
    onset = np.flatnonzero(np.abs(speech) > 0.02)[0]
    assert values(speech[: onset + 1500], grammar="boolean", threshold=0.01) == []


def test_a_lead_in_is_no_part_of_the_words(say):
    (final,) = transcribe(say("my number is four one five nine")).finals
    assert final.text == "four one five nine" and final.words[0].start > 0.5
    assert np.prod([word.confidence for word in final.words]) == pytest.approx(final.confidence, abs=1e-3)


def test_a_users_own_pronunciation(say):
    speech, grammar = say("pharmacy"), "Qzx|reception"
    assert values(speech, grammar=grammar) == []
    assert values(speech, grammar=grammar, pronunciations="Qzx = pharmacy") == ["Qzx"]


def test_a_phrase_survives_loss(say):
    heard, recognizer = (
        Channel(loss=0.15, burst=2, seed=1).degrade(say("warranty claims")),
        Recognizer(grammar=MENU),
    )
    assert (recognizer.push(heard.samples, heard.lost) + recognizer.finish())[-1].value == "warranty claims"


def test_a_complete_phrase_ends_on_time(say):
    speech = say("pharmacy")
    (final,) = transcribe(np.pad(speech, (0, 32_000)), grammar=MENU).finals
    assert (final.value, final.reason) == ("pharmacy", "silence")
    assert final.time < len(speech) / 8000 + 0.9


def test_most_callers_over_music_are_accepted_and_music_alone_is_not():
    sample, rng = np.pad(read_audio(SAMPLE_PATH), 4000), np.random.default_rng(5)
    tunes = [music(rng, len(sample)) for _ in range(6)]
    heard = [values(add_background(rng, sample, tune, 10)) for tune in tunes]
    assert heard.count(["41592608"]) >= 4 and all(found in ([], ["41592608"]) for found in heard)
    assert not any(values(0.3 * tune / np.abs(tune).max()) for tune in tunes)


def test_it_looks_at_most_320_ms_ahead():
    model = load_model("english")
    stream, piece, scored = (
        model.open(Options(compensation="none")),
        Audio(np.zeros(320, np.float32), np.zeros(320, np.bool_)),
        0,
    )
    for heard in range(1, 30):
        scored += len(model.score([stream], [piece])[0].values)
        assert heard - scored <= 8


def test_scores_do_not_depend_on_the_pushes_or_on_other_calls():
    model, sample, rng = load_model("english"), read_audio(SAMPLE_PATH), np.random.default_rng(0)
    calls = [sample, sample[9000:] / 3, np.insert(sample, 20_000, np.zeros(16_000))]

    def scores(*cut_calls):
        streams = [model.open(Options()) for _ in cut_calls]
        batches = [
            [Audio(x, np.zeros(len(x), np.bool_)) for x in row] for row in zip(*cut_calls, strict=True)
        ]
        return np.concatenate([model.score(streams, batch)[-1].values for batch in batches])

    cut = [np.split(x, np.sort(rng.integers(len(x), size=60))) for x in calls]
    np.testing.assert_array_equal(scores(*cut), scores(calls[-1:]))


def test_the_phone_network_dozes_through_a_long_pause_and_wakes_in_time(say, monkeypatch):
    network, steps = load_model("english").network.phones, []
    forward = network.forward
    monkeypatch.setattr(network, "forward", lambda x, n, m: steps.append(n.sum()) or forward(x, n, m))
    assert values(np.pad(say("travel insurance"), 80_000), grammar=MENU) == ["travel insurance"]
    assert sum(steps) < 125  # of over 500


def test_its_file_is_small_and_a_damaged_one_is_refused(tmp_path):
    assert bundled_path("english").stat().st_size < 25e6
    file = ModelFile.read(bundled_path("english"))
    file.tensors["phones.layers.1.distance"] = file.tensors["phones.layers.1.distance"][:, :5]
    file.write(tmp_path / "damaged")
    with pytest.raises(ClearlineError, match="do not fit"):
        load_model(tmp_path / "damaged")
