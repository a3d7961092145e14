import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearline.call.jitter import JitterBuffer
from clearline.call.playout import Playout
from clearline.call.timeline import Timeline
from clearline.codecs.pcm import encode_pcm
from clearline.keys import MISSED, Press
from clearline.rtp.dtmf import TelephoneEvent
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import PAYLOAD_TYPES, read_media
from clearline.rtp.redundancy import Block, pack_blocks

SIZE, LOST, SILENT = 160, "lost", "silent"


class Receiver:
    """A jitter buffer and its playout, which notes what each 20 ms of the output holds."""

    def __init__(self, packets=()):
        self.heard = []
        self.playout = Playout(Timeline(self))
        self.buffer = JitterBuffer(self.playout)
        self.verdicts = self.push(packets)

    def feed(self, samples, lost=None):
        assert lost is None or not samples.any()
        labels = np.rint(samples[::SIZE] * 32768).astype(int).tolist()
        self.heard += [LOST if lost is not None else label - 1 if label else SILENT for label in labels]

    def press(self, key):
        self.heard.append(key)
        return Press(key, 0)

    def push(self, packets):
        verdicts = [self.buffer.push(read_media(packet, PAYLOAD_TYPES)) for packet in packets]
        self.playout.deliver()
        return verdicts

    def finish(self):
        self.buffer.flush()
        self.playout.deliver()
        self.counts = self.playout.ledger.take(np.inf)
        return self.heard


def payload(number):
    return encode_pcm(np.full(SIZE, (number + 1) / 32768, np.float32), ">")


def packet(number, slot=None, kind=96, data=None, ssrc=7, marker=False):
    """The numbered packet, at the time of `slot`. Both counters wrap early on."""
    timestamp = (2**32 - 500 + SIZE * (number if slot is None else slot)) % 2**32
    return RtpPacket(
        kind, (65530 + number) % 2**16, timestamp, ssrc, payload(number) if data is None else data, marker
    )


def audio(numbers, shift=0):
    return [packet(number, number + shift) for number in numbers]


def key(code, first, slot):
    events = [TelephoneEvent(code, step >= 2, SIZE * min(step + 1, 3)) for step in range(5)]
    return [packet(first + step, slot, 101, bytes(event)) for step, event in enumerate(events)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 8), max_size=2), min_size=1, max_size=60))
def test_any_loss_duplication_and_reordering_within_the_depth_is_undone(delays):
    arrivals = sorted((number + delay, number) for number, copies in enumerate(delays) for delay in copies)
    receiver = Receiver(packet(number) for _, number in arrivals)
    sent = {number for _, number in arrivals}
    expected = [n if n in sent else LOST for n in range(min(sent, default=0), max(sent, default=-1) + 1)]
    assert receiver.finish() == expected
    assert (receiver.counts.received, receiver.counts.lost) == (len(sent), expected.count(LOST))
    assert receiver.verdicts.count("duplicate") == len(arrivals) - len(sent)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 80), max_size=80))
def test_in_any_order_each_accepted_packet_plays_once_and_in_its_place(numbers):
    receiver = Receiver(audio(numbers))
    accepted = {n for n, verdict in zip(numbers, receiver.verdicts, strict=True) if verdict == "accepted"}
    heard = receiver.finish()
    assert accepted <= set(heard) <= {*numbers, LOST}
    assert all(label in (LOST, heard[0] + at) for at, label in enumerate(heard))


@pytest.mark.parametrize("after", [1, 5])
def test_a_long_outage_is_loss(after):
    resumed = range(500, 500 + after)
    assert Receiver(audio([0, 1, *resumed])).finish() == [0, 1, *[LOST] * 498, *resumed]


def test_a_step_back_in_sequence_with_time_going_on_is_a_new_timeline():
    assert Receiver([*audio(range(1000, 1020), -1000), *audio(range(20), 20)]).finish() == [
        *range(1000, 1020),
        *range(20),
    ]


@pytest.mark.parametrize("back", [2, 3, 50, 500, 2900])
@pytest.mark.parametrize("slot", [40, 0, -5000])
def test_a_sender_that_steps_back_or_starts_again_is_heard(back, slot):
    again = [packet(40 - back + n, slot + n, data=payload(40 + n)) for n in range(30)]
    if (back, slot) == (50, -5000):
        again = again[10:]  # those before are just what late packets from before the first would be
    heard = Receiver([*audio(range(40)), *again]).finish()
    assert heard == [*range(40), *range(70 - len(again), 70)]


def test_a_replayed_run_of_packets_is_not_heard_twice():
    assert Receiver(audio([*range(60), *range(10, 60), *range(60, 70)])).finish() == list(range(70))


def test_a_loss_adds_no_lasting_lag():
    receiver = Receiver(audio([*range(20), *range(21, 25)]))
    assert receiver.heard == list(range(20))
    receiver.push(audio(range(25, 40)))
    assert receiver.heard == [*range(20), LOST, *range(21, 40)]


def test_late_packets_are_told_from_duplicates():
    receiver = Receiver(audio([*range(1, 20), *range(21, 40)]))
    assert receiver.push(audio([20, 19, 0])) == ["late", "duplicate", "late"]
    assert receiver.finish().count(LOST) == 1


def test_a_silent_sender_is_not_loss():
    receiver = Receiver([*audio([0, 1]), packet(2, kind=13, data=b"\x40"), *audio([3], shift=3)])
    assert receiver.finish() == [0, 1, *[SILENT] * 4, 3]
    assert receiver.counts.lost == 0


@pytest.mark.parametrize(("marker", "gap"), [(True, [LOST, SILENT, SILENT]), (False, [SILENT, SILENT, LOST])])
def test_the_marker_says_on_which_side_of_a_silence_the_loss_was(marker, gap):
    assert Receiver([packet(0), packet(2, 4, marker=marker)]).finish() == [0, *gap, 2]


@pytest.mark.parametrize("second", [[packet(n, n + 999, ssrc=8) for n in (20, 21)], audio([4020, 4021])])
def test_a_new_source_or_a_sequence_leap_starts_a_new_timeline(second):
    receiver = Receiver([*audio(range(3)), *second])
    assert len(receiver.finish()) == receiver.counts.received == 5
    assert receiver.counts.lost == 0


@pytest.mark.parametrize("shift", [-50, -(10**6), 10**6])
def test_a_reset_clock_leaves_no_gap(shift):
    assert Receiver([*audio([0, 1]), *audio([2, 3], shift)]).finish() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "stray", [packet(15, ssrc=9), packet(9000, 15), packet(15, 10**5), packet(2000), packet(45)]
)
def test_one_stray_packet_changes_nothing(stray):
    assert Receiver([*audio(range(15)), stray, stray, *audio(range(15, 30))]).finish() == list(range(30))


def test_tiny_packets_cannot_buy_unbounded_work():
    receiver = Receiver(packet(number, 2500 * number, 0, b"\xff") for number in range(500))
    receiver.finish()
    assert receiver.playout.position < 62 * 8000 and receiver.playout.timeline.shortened


def test_frozen_timestamps_cannot_grow_the_buffer():
    receiver = Receiver(packet(2 * number, 0) for number in range(500))
    assert len(receiver.heard) >= 400


@pytest.mark.parametrize("dropped", [(), (0, 1), (2, 3, 4), (0, 1, 2, 3)])
def test_each_key_press_counts_once_whichever_of_its_packets_arrive(dropped):
    presses = [
        p for first, slot in ((2, 2), (7, 10)) for i, p in enumerate(key(5, first, slot)) if i not in dropped
    ]
    heard = Receiver([*audio([0, 1]), *presses, *key(11, 12, 18)]).finish()
    assert [label for label in heard if label not in (LOST, SILENT, MISSED)] == [0, 1, "5", "5", "#"]


def test_a_key_press_amid_audio_leaves_the_audio_whole():
    events = [packet(3 + 2 * i, 3, 101, event.payload) for i, event in enumerate(key(1, 0, 0))]
    speech = [packet(4 + 2 * i, 3 + i, data=payload(3 + i)) for i in range(5)]
    mixed = [p for pair in zip(events, speech, strict=True) for p in pair]
    assert Receiver([*audio(range(3)), *mixed]).finish() == [0, 1, 2, "1", 3, 4, 5, 6, 7]


def redundant(number, distance):
    copies = [Block(96, distance * SIZE, payload(number - distance))] if number >= distance else []
    return packet(number, kind=121, data=pack_blocks([*copies, Block(96, 0, payload(number))]))


@pytest.mark.parametrize(("distance", "lost"), [(1, {5, 6}), (2, {5}), (3, set())])
def test_redundancy_replaces_the_packets_that_it_reaches(distance, lost):
    receiver = Receiver(redundant(number, distance) for number in range(30) if number not in (0, 5, 6, 7))
    assert receiver.finish() == [LOST if number in lost else number for number in range(30)]
    assert (receiver.counts.lost, receiver.counts.recovered) == (len(lost), 4 - len(lost))
