"""Key presses from the RFC 4733 senders that exist."""

import numpy as np
import pytest

from clearline.keys import KEYS
from clearline.options import Options
from clearline.rtp.dtmf import TelephoneEvent
from clearline.rtp.packet import RtpPacket
from clearline_client import Sending
from clearline_client.packetizer import Outgoing, Packetizer
from tests.core.calling import PAUSE, SPEECH, Driver, packets

SIZE, SEGMENT = 160, 0xFFFF // 160 * 160


def standard(length):
    """One press's packets: the timestamp's offset from its start, duration, end bit and marker."""
    return [(0, SIZE * min(i + 1, length), i >= length - 1, i == 0) for i in range(length + 2)]


def changed(change):
    return lambda length: [change(i, length, *fields) for i, fields in enumerate(standard(length))]


SENDERS = {
    "standard": standard,
    "no marker": changed(lambda i, n, at, held, end, marker: (at, held, end, False)),
    "every packet marked": changed(lambda i, n, at, held, end, marker: (at, held, end, not end)),
    "repeats restamped": changed(lambda i, n, at, held, end, marker: (SIZE * (i >= n), held, end, marker)),
    "ends restamped": changed(lambda i, n, at, held, end, marker: (SIZE * i * end, held, end, marker)),
    "all restamped": changed(lambda i, n, at, held, end, marker: (SIZE * i, held, end, marker)),
    "three starts": lambda length: [(0, 0, False, True)] * 3 + SENDERS["no marker"](length),
    "only ends": lambda length: [(0, SIZE * length, True, i == 0) for i in range(3)],
    "no ends": lambda length: standard(length)[: length - 1],
    "an update after the end": lambda length: [*standard(length), (0, SIZE * length, False, False)],
}


def keyed(keys, sender=standard, length=5, lose=lambda press, packet: False, audio="between", frozen=False):
    """Presses 200 ms apart, with audio between them, `throughout` or `never`."""
    sent, now = [], 0

    def send(kind, timestamp, payload, marker=False, lost=False, seconds=0.02):
        data = bytes(RtpPacket(kind, len(sent), timestamp, 7, payload, marker))
        sent.append(Outgoing(None if lost else data, seconds))

    def idle(count):
        nonlocal now
        for _ in range(count):
            if audio != "never":
                send(0, now, b"\xff" * SIZE)
            now += SIZE

    for press, key in enumerate(keys):
        idle(10)
        start = 0 if frozen else now
        for i, (offset, held, end, marker) in enumerate(sender(length)):
            event = bytes(TelephoneEvent(KEYS.index(key), end, held))
            send(101, start + offset, event, marker, lose(press, i), 0.02 * (audio != "throughout"))
            idle(audio == "throughout")
        now += SIZE * length * (audio != "throughout")
    idle(10)
    return sent


def values(sent, paced=True, **options):
    return [final.value for final in Driver(Options(**options)).send(sent, paced).end()]


@pytest.mark.parametrize("audio", ["between", "throughout", "never"])
@pytest.mark.parametrize("sender", SENDERS)
def test_each_press_counts_once(sender, audio):
    assert values(keyed("11200#", SENDERS[sender], audio=audio)) == ["11200"]


@pytest.mark.parametrize("audio", ["between", "throughout", "never"])
def test_presses_that_share_one_timestamp(audio):
    assert values(keyed("11200#", audio=audio, frozen=True)) == ["11200"]


@pytest.mark.parametrize("paced", [True, False])
@pytest.mark.parametrize("audio", ["between", "throughout"])
def test_a_held_key_does_not_run_the_timer_down(audio, paced):
    assert values(keyed("55#", length=200, audio=audio), paced) == ["55"]


@pytest.mark.parametrize("form", ["segments", "ended segments", "overflow"])
def test_a_press_longer_than_its_duration_field(form):
    def sender(length):
        for _, held, end, marker in standard(length):
            start = (held - 1) // SEGMENT * SEGMENT
            if form == "overflow":
                yield 0, held & 0xFFFF, end, marker
            else:
                yield start, held - start, end or (form != "segments" and held == SEGMENT), marker

    assert values(keyed("77#", sender, length=450)) == ["77"]


def test_packed_events_count_once_though_they_are_repeated():
    events = [bytes(TelephoneEvent(code, True, 800)) for code in (4, 4, 2, 11)]
    windows = [(0, 1), (0, 2), (0, 3), (1, 3), (1, 3), (2, 4)]
    sent = [RtpPacket(101, i, 800 * a, 7, b"".join(events[a:b]), i == 0) for i, (a, b) in enumerate(windows)]
    assert values([Outgoing(bytes(packet), 0.05) for packet in sent]) == ["442"]


def test_a_letter_key_is_not_skipped():
    (final,) = Driver().send(keyed("1A2#")).end()
    assert (final.status, final.text) == ("no-match", "one A two")


@pytest.mark.parametrize("audio", ["between", "throughout"])
@pytest.mark.parametrize("gone", [{0}, {2}, {1, 2, 3}, {4, 5, 6}, {0, 6}])
def test_a_press_survives_the_loss_of_some_of_its_packets(gone, audio):
    assert values(keyed("1133#", lose=lambda _, packet: packet in gone, audio=audio)) == ["1133"]


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("audio", ["between", "throughout", "never"])
@pytest.mark.parametrize("gone", [1, 2, 3])
def test_a_short_press_that_was_lost_whole_is_no_match(gone, audio, frozen):
    sent = keyed("1224#", length=2, lose=lambda press, _: press == gone, audio=audio, frozen=frozen)
    assert values(sent) == [None]


def test_packets_that_stop_between_keys_give_no_match():
    assert [(f.status, f.mode) for f in Driver().send(keyed("12")).wait(4).finals] == [("no-match", "dtmf")]


def test_a_sender_of_keys_alone_needs_no_terminator():
    assert [final.value for final in Driver().send(Packetizer(Sending()).press("12")).wait(4).finals] == [
        "12"
    ]


@pytest.mark.parametrize(
    ("grammar", "spoken", "pressed"),
    [("digits", True, True), ("builtin:grammar/digits", True, False), ("builtin:dtmf/digits", False, True)],
)
def test_a_grammars_mode_holds(grammar, spoken, pressed):
    (by_voice,), (by_keys,) = (
        Driver(Options(grammar=grammar)).send(sent).end() for sent in (packets(SPEECH), keyed("12#"))
    )
    assert [by_voice.status, by_keys.status] == [
        "match" if heard else "no-input" for heard in (spoken, pressed)
    ]


def test_speech_does_not_stop_a_keypad_grammars_timer():
    driver = Driver(Options(grammar="builtin:dtmf/digits", no_input_ms=2000)).send(packets(SPEECH))
    assert [(final.status, final.time) for final in driver.finals] == [("no-input", 2.0)]


def test_key_zero_is_oh_where_the_grammar_has_no_zero():
    assert values(keyed("01#"), grammar="words?oh|one") == ["01"]


def test_speech_soon_after_a_keyed_answer_that_followed_a_cap():
    packetizer = Packetizer(Sending())
    sent = packetizer.push(SPEECH[:30_000]) + packetizer.press("1#")
    sent += packetizer.push(np.concatenate([SPEECH[:11_500], PAUSE]), flush=True)
    capped, by_keys, spoken = (
        Driver(Options(grammar="digits?maxlength=2", max_speech_ms=2500)).send(sent).end()
    )
    assert (capped.reason, by_keys.value, spoken.value) == ("max-speech", "1", "41")
