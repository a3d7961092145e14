"""Running a corpus through every condition and method."""

from collections import Counter
from collections.abc import Iterator, Sequence

from clearline.errors import ClearlineError
from clearline.units import RATE
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.damage import link_for
from clearline_lab.evaluation.engines.engine import Health
from clearline_lab.evaluation.failures import Failure
from clearline_lab.evaluation.fit import misfit_warnings
from clearline_lab.evaluation.judging import check_grammars, judge
from clearline_lab.evaluation.plan import Condition, Method
from clearline_lab.evaluation.summary import (
    ConditionSummary,
    Evaluation,
    MethodSummary,
    by_threshold,
    calibrate,
    summarise,
)
from clearline_lab.evaluation.trials import Batch, Job, Trials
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
    target: float = 95,
) -> Evaluation:
    """A recording that cannot be read is left out and named in `skipped`."""
    check_grammars(corpus, methods)
    job, health = Job([condition.link for condition in conditions], methods), [Health() for _ in methods]
    outcomes = list(with_progress(_run(job, corpus, workers, health), len(corpus), "Evaluating"))
    trials = [outcome for outcome in outcomes if isinstance(outcome, Trials)]
    skipped = [outcome.message for outcome in outcomes if isinstance(outcome, ClearlineError)]
    if not trials:
        raise ClearlineError("bad-corpus", f"no recording could be read: {skipped[0]}")

    said = [corpus[trial.number] for trial in trials]
    seconds = sum(trial.samples for trial in trials) / RATE
    cases = {
        (c, m): [judge(corpus[trial.number], trial.hearings[c][m], method) for trial in trials]
        for c in range(len(conditions))
        for m, method in enumerate(methods)
    }
    results = {(c, m): summarise(conditions[c].name, methods[m].name, own) for (c, m), own in cases.items()}
    losses = sorted(
        (x.point.value, c) for c, x in enumerate(conditions) if x.point and x.point.setting == "loss"
    )

    def condition_summary(c: int, condition: Condition) -> ConditionSummary:
        lost = sum(trial.marks[c].lost_seconds for trial in trials) if condition.link.fill == "flag" else 0
        return ConditionSummary(**condition._asdict(), flagged_loss_percent=100 * lost / (seconds or 1))

    def method_summary(m: int, method: Method) -> MethodSummary:
        own = [case for c in range(len(conditions)) for case in cases[c, m]]
        answered = [case for case in own if not case.hearing.error]
        answers, words = calibrate(answered)
        curve = [(loss, results[c, m].accepted_right) for loss, c in losses if results[c, m].answered]
        return MethodSummary(
            name=method.name,
            engine=method.engine.address,
            options=method.options,
            verdict=verdict(curve, target),
            answer_calibration=answers,
            word_calibration=words,
            thresholds=by_threshold(answered, method.threshold),
            retries=health[m].retries,
            errors=Counter(case.hearing.error for case in own if case.hearing.error),
        )

    summaries = [method_summary(*pair) for pair in enumerate(methods)]
    links = {(c, m): link_for(methods[m].engine, conditions[c].link) for c, m in cases}
    return Evaluation(
        recordings=len(said),
        speakers=len({utterance.speaker for utterance in said}),
        seconds=seconds,
        skipped=skipped,
        warnings=[*misfit_warnings(said, methods), *filter(None, (s.trouble for s in summaries))],
        conditions=[condition_summary(*pair) for pair in enumerate(conditions)],
        methods=summaries,
        results=list(results.values()),
        digests=[trial.digest for trial in trials],
        failures=[
            Failure(conditions[c].name, methods[m].name, case, links[c, m], t.number, t.samples, t.marks[c])
            for (c, m), own in cases.items()
            for t, case in zip(trials, own, strict=True)
            if case.decision != "right"
        ],
    )


def _run(
    job: Job, corpus: Sequence[Utterance], workers: Workers, health: Sequence[Health]
) -> Iterator[Trials | ClearlineError]:
    """Each batch starts from what is known of the engines by then, so that one that is down is left alone."""
    tasks = (
        Batch(
            sources,
            {source.number: corpus[source.number] for source in sources},
            [Health(has_answered=place > 0, down=known.down) for known in health],
        )
        for place, sources in enumerate(batches((u.path for u in corpus), BATCH_FILES))
    )
    for outcomes, reports in workers.map(job.run, tasks):
        for known, report in zip(health, reports, strict=True):
            known.retries += report.retries
            known.down = known.down or report.down
        yield from outcomes
