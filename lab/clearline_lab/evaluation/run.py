"""Running a corpus through every condition and method."""

from collections.abc import Sequence
from itertools import chain

from clearline.errors import ClearlineError
from clearline.transcription import transcribe_audio
from clearline.units import RATE
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.fit import misfit_warnings
from clearline_lab.evaluation.plan import Condition, Method
from clearline_lab.evaluation.summary import (
    ConditionSummary,
    Evaluation,
    MethodSummary,
    calibrate,
    summarise,
)
from clearline_lab.evaluation.trials import Job, Recognise, Trials
from clearline_lab.evaluation.verdict import verdict
from clearline_lab.executors import Workers
from clearline_lab.progress import with_progress
from clearline_lab.sources import batches

BATCH_FILES = 24


def evaluate(
    corpus: Sequence[Utterance],
    conditions: Sequence[Condition],
    methods: Sequence[Method],
    workers: Workers,
    recognise: Recognise = transcribe_audio,
    target: float = 95,
) -> Evaluation:
    """A recording that cannot be read is left out and named in `skipped`."""
    job = Job([condition.link for condition in conditions], [method.options for method in methods], recognise)
    outcomes = chain.from_iterable(workers.map(job.run, batches((u.path for u in corpus), BATCH_FILES)))
    trials: list[Trials] = []
    skipped: list[str] = []
    for outcome in with_progress(outcomes, len(corpus), "Evaluating"):
        if isinstance(outcome, ClearlineError):
            skipped.append(outcome.message)
        else:
            trials.append(outcome)
    if not trials:
        raise ClearlineError("bad-corpus", f"no recording could be read: {skipped[0]}")

    said = [corpus[trial.number] for trial in trials]
    samples = sum(trial.samples for trial in trials)
    results = {
        (c, m): summarise(condition.name, method.name, said, [trial.hearings[c][m] for trial in trials])
        for c, condition in enumerate(conditions)
        for m, method in enumerate(methods)
    }
    losses = sorted(
        (x.point.value, c) for c, x in enumerate(conditions) if x.point and x.point.setting == "loss"
    )

    def condition_summary(c: int, condition: Condition) -> ConditionSummary:
        lost = sum(trial.lost[c] * trial.samples for trial in trials) / max(samples, 1)
        return ConditionSummary(**condition._asdict(), flagged_loss_percent=100 * lost)

    def method_summary(m: int, method: Method) -> MethodSummary:
        answers, words = calibrate([(corpus[t.number], row[m]) for t in trials for row in t.hearings])
        survival = verdict([(loss, results[c, m].accepted_right) for loss, c in losses], target)
        return MethodSummary(
            **method._asdict(), verdict=survival, answer_calibration=answers, word_calibration=words
        )

    return Evaluation(
        recordings=len(said),
        speakers=len({utterance.speaker for utterance in said}),
        seconds=samples / RATE,
        skipped=skipped,
        warnings=list(misfit_warnings(said, methods, local=recognise is transcribe_audio)),
        conditions=[condition_summary(*pair) for pair in enumerate(conditions)],
        methods=[method_summary(*pair) for pair in enumerate(methods)],
        results=list(results.values()),
    )
