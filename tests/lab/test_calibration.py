import shutil

from clearline import transcribe
from clearline.acoustic.loading import bundled_path
from clearline.acoustic.modelfile import ModelFile
from clearline.sample import SAMPLE_PATH
from clearline_lab.calibration import calibrate
from clearline_lab.corpus import Utterance, is_held_out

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
