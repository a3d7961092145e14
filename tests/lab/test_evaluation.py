import pytest

from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final, Word
from clearline.sample import SAMPLE_PATH
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.engines.engine import InProcess
from clearline_lab.evaluation.plan import plan_conditions, plan_methods
from clearline_lab.evaluation.run import evaluate
from clearline_lab.evaluation.verdict import verdict
from clearline_lab.executors import Workers
from clearline_lab.scoring import Rate


def run(recordings, link, recognise):
    class Scripted(InProcess):
        def hear(self, audio, options, health):
            return recognise(audio, options)

    corpus = [Utterance(SAMPLE_PATH, ("four", "oh"), str(n)) for n in range(recordings)]
    conditions = plan_conditions(link, [], [])
    return evaluate(corpus, conditions, plan_methods(Options(), [], [Scripted()]), Workers(jobs=1))


def final(text, status, confidence):
    words = [Word(word=word, start=0, end=1, confidence=confidence, damage=0) for word in text.split()]
    return Final(status=status, text=text, words=words, confidence=confidence, reason="end", time=1)


def test_answers_are_sorted_into_right_wrong_and_rejected():
    answers = [
        [final("four zero", "match", 0.99)],
        [final("four one", "match", 0.99)],
        [final("four oh", "no-match", 0.1)],
        [final("four", "match", 0.8), final("oh", "no-match", 0.1)],  # the caller's answer was cut short
        [final("", "no-input", 0)],
    ]
    evaluation = run(5, LinkSettings(preset="clean"), lambda audio, options: answers)
    (result,), (method,) = evaluation.results, evaluation.methods
    assert (result.substitutions, result.deletions, result.string_accuracy.percent) == (1, 2, 60)
    assert [r.percent for r in (result.accepted_right, result.accepted_wrong, result.rejected)] == [
        20,
        40,
        40,
    ]
    assert [(b.count, round(b.confidence, 3), b.right) for b in method.answer_calibration] == [
        (2, 0.09, 1),
        (2, 0.99, 0.5),
    ]
    assert [(b.count, b.right) for b in method.word_calibration] == [(3, 1), (1, 1), (4, 0.75)]
    rows = {at.threshold: (at.accepted_right.percent, at.accepted_wrong.percent) for at in method.thresholds}
    assert (rows[0], rows[0.8], rows[0.9]) == ((60, 20), (20, 40), (20, 20))


def test_no_threshold_lets_through_what_was_rejected_for_another_cause():
    evaluation = run(1, LinkSettings(preset="clean"), lambda *_: [[final("four oh", "no-match", 0.99)]])
    assert {at.rejected.percent for at in evaluation.methods[0].thresholds} == {100}


def test_each_recording_has_its_own_losses_whatever_the_batch(monkeypatch):
    def losses(batch, seed):
        def recognise(audio, options):
            masks.extend(recording.lost.tobytes() for recording in audio)
            return [[] for _ in audio]

        masks = []
        monkeypatch.setattr("clearline_lab.evaluation.run.BATCH_FILES", batch)
        evaluation = run(5, LinkSettings(loss=0.3, seed=seed), recognise)
        assert evaluation.conditions[0].flagged_loss_percent == pytest.approx(30, abs=4)
        return masks

    assert losses(2, seed=1) == losses(5, seed=1)
    assert len({*losses(5, seed=1), *losses(5, seed=2)}) == 10


def test_a_corpus_with_no_readable_audio_is_an_error(tmp_path):
    corpus = [Utterance(tmp_path / "gone.wav", ("one",), "a")]
    with pytest.raises(ClearlineError, match=r"no recording could be read: .*gone\.wav"):
        evaluate(corpus, plan_conditions(LinkSettings(), [], []), plan_methods(Options(), []), Workers())


def test_conditions_and_sweeps_change_the_link_flags():
    planned = plan_conditions(
        LinkSettings(burst=4, background="cafe.wav"), ["wifi", "loss=0.2, packet-ms=30"], ["snr_db=5,-5"]
    )
    assert [(c.link.loss, c.link.burst, c.link.packet_ms, c.link.snr_db) for c in planned] == [
        (0.05, 4, 20, 10),
        (0.2, 4, 30, 10),
        (0, 4, 20, -5),
        (0, 4, 20, 5),
    ]


def test_loss_is_swept_unless_a_line_is_described():
    assert [c.link.loss for c in plan_conditions(LinkSettings(burst=3), [], [])][::3] == [0, 0.2, 0.5]
    (only,) = plan_conditions(LinkSettings(preset="mobile", loss=0.2), [], [])
    assert set(only.name.split(",")) == {"mobile", "loss=0.2"}


@pytest.mark.parametrize(
    ("base", "conditions", "sweeps"),
    [({"noise_rate": 0.3}, [], []), ({}, ["burst=3", "loss=0.1"], []), ({}, [], ["snr_db=0,10"])],
)
def test_damage_that_would_never_be_done_is_refused(base, conditions, sweeps):
    with pytest.raises(ClearlineError, match="does nothing without"):
        plan_conditions(LinkSettings(**base), conditions, sweeps)


def test_an_option_need_only_matter_on_one_line():
    assert len(plan_conditions(LinkSettings(burst=3), ["clean", "loss=0.1"], [])) == 2


def test_two_presets_are_not_blended():
    with pytest.raises(ClearlineError, match="both name a preset"):
        plan_conditions(LinkSettings(preset="mobile"), ["wifi"], [])


def test_methods_change_the_option_flags():
    methods = plan_methods(Options(grammar="card"), ["classic,fop", "grammar=digits?length=4"])
    assert [method.options for method in methods] == [
        Options(grammar="card", model="classic", compensation="fop"),
        Options(grammar="digits?length=4"),
    ]


@pytest.mark.parametrize(
    ("accuracies", "sentence"),
    [
        (
            (99, 98, 97),
            "at least 97.0 % up to 20 % loss. The target of 95 % is met up to 20 % loss, the most tried.",
        ),
        (
            (99, 98, 80),
            "80.0 % at 20 % loss. The target of 95 % is met up to 10 % loss and missed from 20 % loss.",
        ),
        ((99, 95, 80), "from 20 % loss. The corpus is too small to tell whether it is met at 10 % loss."),
        ((5, 0, 0), "The target of 95 % is missed from 0 % loss."),
    ],
)
def test_the_verdict_claims_only_what_was_measured(accuracies, sentence):
    rates = [Rate(percent=accuracy, low=accuracy - 2, high=accuracy + 1) for accuracy in accuracies]
    assert verdict(list(zip((0, 0.1, 0.2), rates, strict=True)), 95).endswith(sentence)


@pytest.mark.parametrize("interval", [{"low": 75, "high": 100}, {}], ids=["few speakers", "one"])
def test_a_level_curve_from_few_recordings_is_called_level_and_undecided(interval):
    rates = [Rate(percent=percent, **interval) for percent in (97.4, 89.7, 94.9, 80)]
    assert verdict(list(zip((0, 0.1, 0.3, 0.5), rates, strict=True)), 95) == (
        "97.4 % of answers are accepted rightly at 0 % loss, at least 89.7 % up to 30 % loss, "
        "80.0 % at 50 % loss. "
        "The corpus is too small to tell whether the target of 95 % is met from 0 to 50 % loss."
    )
