"""Prometheus metrics. Label values come from fixed sets, never from clients."""

import os
from collections.abc import Iterable
from pathlib import Path

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from psutil import pid_exists

from clearline.results import Event, Final

METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

IN_USE = Gauge("clearline_in_use", "Calls, uploads and ports open now", ["kind"], multiprocess_mode="livesum")
CALLS = Counter("clearline_calls", "Calls that have ended, by how", ["protocol", "outcome"])
FILES = Counter("clearline_files", "Uploaded files, by whether they could be read", ["outcome"])
REFUSALS = Counter("clearline_refusals", "Requests and calls turned away, by error code", ["code"])
FINALS = Counter("clearline_finals", "Final results, by status", ["status"])
LARGE = Counter("clearline_large_model", "Finals for which the large model was asked", ["outcome"])
PACKETS = Counter("clearline_packets", "RTP packets by fate, counted at each final", ["fate"])
WEBHOOKS = Counter("clearline_webhooks", "Messages for the webhook, by what became of them", ["outcome"])
LAG = Histogram(
    "clearline_lag_seconds",
    "How late the scheduler finished each beat",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5),
)


def count_finals(events: Iterable[Event]) -> None:
    for event in events:
        if isinstance(event, Final):
            FINALS.labels(event.status).inc()
            if event.large_model:
                LARGE.labels(event.large_model).inc()
            for fate, count in event.channel:
                if count:
                    PACKETS.labels(fate).inc(count)


def exposition() -> bytes:
    """This process's metrics, or with several workers the sum of theirs."""
    if METRICS_FOLDER not in os.environ:
        return generate_latest(REGISTRY)
    # A worker that was killed never lowered its gauges.
    for file in Path(os.environ[METRICS_FOLDER]).glob("gauge_livesum_*.db"):
        if not pid_exists(pid := int(file.stem.rpartition("_")[2])):
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
