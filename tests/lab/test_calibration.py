import shutil

from clearline import transcribe
from clearline.acoustic.loading import bundled_path
from clearline.acoustic.modelfile import ModelFile
from clearline.grammar.builtins.digits import is_valid_card
from clearline.grammar.language import value_of
from clearline.sample import SAMPLE_PATH
from clearline_lab.calibration import calibrate
from clearline_lab.corpus import Utterance, development_cards, is_held_out

SAID = tuple("four one five nine two six zero eight".split())


def test_a_model_that_is_wrong_half_the_time_learns_to_say_so(tmp_path):
    path = shutil.copy(bundled_path("neural"), tmp_path / "model")
    speaker = next(name for name in map(str, range(100)) if is_held_out(name))
    labels = [SAID, ("seven", *SAID[1:])] * 20
    assert not calibrate(path, [Utterance(SAMPLE_PATH, SAID, speaker)], {})
    assert calibrate(path, [Utterance(SAMPLE_PATH, words, speaker) for words in labels], {})
    assert ModelFile.read(path).settings["length_calibration"]
    for grammar in ("digits", "digits?length=8"):
        (final,) = transcribe(SAMPLE_PATH, model=str(path), grammar=grammar).finals
        assert 0.4 < final.confidence < 0.7


def test_cards_are_spliced_from_one_held_out_speaker_and_some_are_misspoken():
    speakers = list(map(str, range(40)))
    singles = [Utterance(SAMPLE_PATH, (word,), name) for name in speakers for word in SAID[:5]]
    for slips, fewest, most in ((0, 20, 20), (1, 0, 8)):
        cards = development_cards(singles, 20, slips)
        assert len(cards) == 20 and all(is_held_out(card.speaker) for card in cards)
        assert fewest <= sum(is_valid_card(value_of(card.words)) for card in cards) <= most
    assert development_cards([], 20, 0) == []
