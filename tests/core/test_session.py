from dataclasses import replace

import numpy as np
import pytest

from clearline.call.session import Session, advance_sessions
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.rtp.packet import RtpPacket, parse_packet
from clearline.sample import SAMPLE_TEXT
from clearline_channel import Link, LinkSettings
from clearline_client import Sending
from clearline_client.packetizer import Outgoing, Packetizer
from tests.core.calling import PAUSE, SPEECH, Driver, outline, packets

NO_INPUT = Options(no_input_ms=1000)


@pytest.fixture(scope="module")
def clean():
    return Driver().send(packets(SPEECH)).end()


@pytest.mark.parametrize(
    ("codec", "packet_ms"),
    [("pcmu", 10), ("pcma", 30), ("l16", 60), ("g722", 20), ("opus", 20), ("opus", 60)],
)
def test_every_codec_gives_the_words(codec, packet_ms):
    sent = packets(SPEECH, codec=codec, packet_ms=packet_ms)
    (final,) = Driver().send(sent).end()
    assert (final.text, final.channel.received) == (SAMPLE_TEXT, len(sent))


def test_words_times_and_counts_do_not_depend_on_pace_or_batching():
    link = Link(LinkSettings(loss=0.1, burst=2, jitter_ms=240, duplicate=0.05, seed=3))
    sent = packets(SPEECH, PAUSE, SPEECH, PAUSE, SPEECH, PAUSE, SPEECH)
    arrived = [data for packet in sent for data in link.send(packet.data)] + link.drain()
    outgoing = [Outgoing(data, 0.02) for data in arrived]
    live, *others = (Driver().send(outgoing, *way).end() for way in ((True, 3), (False, 47), (False, 10**6)))
    assert len(live) == 4 and all(outline(other) == outline(live) for other in others)
    total = {
        name: sum(getattr(f.channel, name) for f in live)
        for name in ("received", "lost", "late", "duplicate")
    }
    assert total["received"] + total["late"] + total["duplicate"] == len(arrived)
    assert total["received"] + total["lost"] == pytest.approx(len(sent), abs=3)
    assert all(total.values()) and all(final.channel.lost for final in live)


def test_a_stall_and_catch_up_changes_nothing(clean):
    sent = packets(SPEECH)
    stalled = Driver().send(sent[:120]).wait(1.5).send(sent[120:195], paced=False).send(sent[195:])
    assert outline(stalled.end()) == outline(clean)


def test_a_driver_that_stopped_reading_can_say_so(clean):
    sent = packets(SPEECH)
    driver = Driver().send(sent[:120])
    driver.now += 9
    driver.session.resume(driver.now)
    assert outline(driver.wait(0.5).send(sent[120:]).end()) == outline(clean)


def test_packets_that_stop_end_the_answer_as_no_match():
    (final,) = Driver().send(packets(SPEECH)).wait(3.2).finals
    assert (final.text, final.status) == (SAMPLE_TEXT, "no-match")


@pytest.mark.parametrize(("comfort_noise", "status"), [(False, "no-match"), (True, "match")])
def test_packets_that_stop_on_speech_are_an_outage_unless_comfort_noise_says_otherwise(
    clean, comfort_noise, status
):
    sent = packets(SPEECH)[: np.flatnonzero(np.abs(SPEECH) > 0.05)[-1] // 160 + 1]
    if comfort_noise:
        last = sent.pop().data
        sent.append(Outgoing(b"\x80\x0d" + last[2:12] + b"\x40", 0.02))
    assert [final.status for final in Driver().send(sent).wait(4.5).finals] == [status]


def test_no_input_fires_once_without_any_packet():
    driver = Driver(NO_INPUT).wait(1.9)
    assert not driver.finals
    assert [final.status for final in driver.wait(8).finals] == ["no-input"]


def test_a_silent_sender_gives_the_same_at_any_pace():
    first, at = packets(SPEECH, PAUSE, PAUSE, SPEECH), len(SPEECH) // 160
    noise = rewritten([first[at]], payload_type=13, payload=b"\x40")
    outgoing = first[:at] + noise + [Outgoing(None, 0.02)] * 299 + rewritten(first[at + 300 :], sequence=-299)
    live, at_once = (Driver().send(outgoing, paced).end() for paced in (True, False))
    assert outline(live) == outline(at_once)
    assert [(final.text, final.status, final.channel.lost) for final in live] == [
        (SAMPLE_TEXT, "match", 0)
    ] * 2


def test_a_gap_that_the_wall_clock_bears_out_is_silence(clean):
    sent, at = packets(SPEECH), before_word(clean, 2)
    paused = sent[:at] + [Outgoing(None, 0.02)] * 60 + rewritten(sent[at:], timestamp=60 * 160)
    (final,) = Driver().send(paused).end()
    assert (final.value, final.time) == (clean[0].value, pytest.approx(clean[0].time + 1.2))


def test_bad_packets_and_rtcp_spoil_nothing(clean):
    sent = packets(SPEECH)
    driver = Driver().send(sent[:100])
    for bad in (b"", b"RIFF" * 9, bytes(RtpPacket(18, 1, 1, 1, b"abc"))):
        with pytest.raises(ClearlineError):
            driver.session.receive(bad, driver.now)
    for ignored in (bytes.fromhex("80c90001 00000007"), bytes(RtpPacket(0, 1, 1, 1, bytes(160)))):
        assert not driver.session.receive(ignored, driver.now)
    assert driver.session.receive(sent[100].data, driver.now)
    assert outline(driver.send(sent[101:]).end()) == outline(clean)


def test_timestamp_leaps_are_refused_and_bounded():
    call = Session()
    with pytest.raises(ClearlineError, match="ahead of the audio"):
        for number in range(10):
            call.receive(bytes(RtpPacket(0, number, number * 50 * 8000, 7, b"\xff")), 0)
    assert 50 * 8000 < call.pending < 61 * 8000


@pytest.mark.parametrize("codec", ["pcmu", "opus"])
def test_a_keyed_answer_comes_at_once_though_no_audio_follows(codec):
    driver = Driver().send(Packetizer(Sending(codec=codec)).press("0042#")).wait(0.1)
    assert [(final.value, final.mode) for final in driver.finals] == [("0042", "dtmf")]


@pytest.mark.parametrize("batch", [1, 10**6])
def test_listen_reports_finished_answers_and_carries_nothing_over(batch):
    packetizer = Packetizer(Sending())
    before = packetizer.push(np.concatenate([SPEECH, PAUSE, SPEECH[:20_000]]), flush=True)
    del before[-4]  # so that the last packets are still waiting in the jitter buffer
    driver = Driver().send(before, batch=batch)
    driver.session.listen(Options(grammar=f"digits?length={len(SAMPLE_TEXT.split())}"))
    first, second = driver.send(packetizer.push(SPEECH, flush=True), batch=batch).end()
    assert first.text == second.text == SAMPLE_TEXT
    assert second.words[0].start - first.words[0].start == pytest.approx(0.02 * (len(before) + 1), abs=0.1)


def test_silence_before_listen_does_not_count_against_its_timer():
    driver = Driver().wait(1.9)
    driver.session.listen(NO_INPUT)
    assert not driver.wait(0.9).finals
    assert [final.status for final in driver.wait(1).finals] == ["no-input"]


def test_a_keyed_answer_survives_a_listen_straight_after_it():
    driver = Driver().send(Packetizer(Sending()).press("0042#"), paced=False)
    driver.session.listen(Options(grammar="boolean"))
    assert [final.value for final in driver.end()] == ["0042", None]


def test_a_key_whose_packets_were_all_lost_is_not_skipped():
    sent = Packetizer(Sending()).press("1234#")
    del sent[14:21]
    assert [(final.status, final.channel.lost) for final in Driver().send(sent).end()] == [("no-match", 7)]


def test_held_timers_start_when_told():
    driver = Driver(Options(no_input_ms=1000, hold_timers=True)).wait(5)
    driver.session.start_timers()
    assert not driver.wait(0.9).finals
    assert [final.status for final in driver.wait(1.2).finals] == ["no-input"]


@pytest.mark.parametrize("paced", [True, False])
@pytest.mark.parametrize("seconds", [1.8, 2.1, 2.5, 3, 3.5])
def test_an_outage_in_mid_answer_is_never_accepted(clean, seconds, paced):
    sent, start = packets(SPEECH, PAUSE), int(50 * clean[0].words[1].end) + 1
    sent[start : start + round(50 * seconds)] = [Outgoing(None, 0.02)] * round(50 * seconds)
    assert {final.status for final in Driver().send(sent, paced).end()} == {"no-match"}


def test_loss_at_the_very_end_counts_when_the_sender_gives_its_last_number(clean):
    packetizer = Packetizer(Sending())
    sent = packetizer.push(SPEECH, flush=True)
    assert outline(Driver().send(sent).end(packetizer.last_sequence)) == outline(clean)
    (final,) = Driver().send(sent[:-80]).end(packetizer.last_sequence)
    assert (final.status, final.channel.lost) == ("no-match", 80)
    with pytest.raises(ClearlineError, match="last_sequence"):
        Session().end("7")


def test_a_bad_listen_leaves_the_recognition_running(clean):
    sent = packets(SPEECH)
    driver = Driver().send(sent[:100])
    with pytest.raises(ClearlineError, match="banana"):
        driver.session.listen(Options(grammar="one|banana", model="neural"))
    assert outline(driver.send(sent[100:]).end()) == outline(clean)


def test_a_call_without_packets_still_has_a_final():
    assert [final.status for final in Driver().end()] == ["no-input"]


def rewritten(sent, sequence=0, timestamp=0, **fields):
    """The same packets, with their counters moved by this much."""
    parsed = [parse_packet(data) for data, _ in sent]
    moved = (
        replace(p, sequence=p.sequence + sequence, timestamp=p.timestamp + timestamp, **fields)
        for p in parsed
    )
    return [Outgoing(bytes(packet), 0.02) for packet in moved]


def values(finals):
    return [final.value for final in finals if final.status == "match"]


def before_word(clean, word):
    return round(50 * clean[0].words[word].start)


@pytest.mark.parametrize("seconds", [2.1, 2.5, 4, 12])
@pytest.mark.parametrize("word", [1, 4])
def test_a_long_stall_never_gives_half_an_answer(clean, word, seconds):
    sent, at = packets(SPEECH, PAUSE), before_word(clean, word)
    assert values(Driver().send(sent[:at]).wait(seconds).send(sent[at:], paced=False).end()) == []


@pytest.mark.parametrize("marker", [False, True])
@pytest.mark.parametrize("seconds", [2, 5, 50, 500])
def test_a_timestamp_leap_with_no_real_pause_leaves_the_answer_whole(clean, seconds, marker):
    sent, at = packets(SPEECH), before_word(clean, 3)
    leapt = sent[:at] + rewritten(sent[at:], timestamp=8000 * seconds, marker=marker)
    assert values(Driver().send(leapt).end()) == values(clean)


def test_an_unexplained_leap_from_a_sender_that_keeps_no_time_is_loss(clean):
    sent, at = packets(SPEECH), before_word(clean, 3)
    assert values(Driver().send(sent[:at] + rewritten(sent[at:], timestamp=24_000), paced=False).end()) == []


@pytest.mark.parametrize("source", [{"ssrc": 8, "sequence": 999, "timestamp": 7777}, {"sequence": 30_000}])
@pytest.mark.parametrize("words", [0, 1])
def test_the_time_between_two_sources_is_loss(clean, source, words):
    sent, at, to = packets(SPEECH), before_word(clean, 2), before_word(clean, 2 + words)
    changed = sent[:at] + [Outgoing(None, 0.02)] * (to - at) + rewritten(sent[to:], **source)
    assert values(Driver().send(changed).end()) == ([] if words else values(clean))


def test_comfort_noise_gives_the_final_on_time():
    def delay(sent):
        driver = Driver().send(sent)
        start = driver.now
        while not driver.finals:
            driver.send(next(later), batch=1)
        return driver.now - start, driver.finals[0].status

    sent, spoken = packets(SPEECH, PAUSE), len(SPEECH) // 160
    later = ([packet] for packet in sent[spoken:])
    heard, _ = delay(sent[:spoken])
    later = iter([[Outgoing(None, 0.02)]] * 200)
    noise = rewritten([sent[spoken]], payload_type=13, payload=b"\x40")
    assert delay(sent[:spoken] + noise) == (pytest.approx(heard, abs=0.15), "match")


@pytest.mark.parametrize("seconds", [0.5, 2.2, 3, 9])
def test_a_sender_may_rest_between_questions(clean, seconds):
    packetizer, driver = Packetizer(Sending()), Driver()
    driver.send(packetizer.push(np.concatenate([SPEECH, PAUSE]), flush=True))
    driver.session.listen(Options())
    assert values(driver.wait(seconds).send(packetizer.push(SPEECH, flush=True)).end()) == values(clean) * 2


def test_no_input_fires_when_packets_stop_before_any_speech():
    driver = Driver(Options(no_input_ms=2000)).send(packets(PAUSE[:4000])).wait(3)
    assert [final.status for final in driver.finals] == ["no-input"]


def test_listen_keeps_a_word_that_has_just_begun(clean):
    sent, at = packets(SPEECH), before_word(clean, 0) + 10
    driver = Driver().send(sent[:at])
    driver.session.listen(Options(grammar="digits?minlength=2"))
    (final,) = driver.send(sent[at:]).end()
    assert outline([final]) == outline(clean)


def test_listen_can_change_the_model(clean):
    sent = packets(PAUSE, SPEECH)
    driver = Driver().send(sent[:77])
    driver.session.listen(Options(model="classic"))
    (final,) = driver.send(sent[77:]).end()
    assert final.text == SAMPLE_TEXT
    assert final.words[3].start == pytest.approx(clean[0].words[3].start + 3, abs=0.15)


def test_the_end_of_a_dropped_answer_does_not_join_the_next(clean):
    packetizer, driver = Packetizer(Sending()), Driver()
    driver.send(packetizer.push(SPEECH[: round(8000 * clean[0].words[2].end)], flush=True))
    driver.session.listen(Options())
    assert values(driver.send(packetizer.push(np.pad(SPEECH, (16_000, 0)), flush=True)).end()) == values(
        clean
    )


class Talker:
    """Sends samples, and like Vosk's protocol has no clock between them."""

    def __init__(self):
        self.session, self.now, self.finals = Session(), 0.0, []

    def say(self, samples, after=0.0, paced=True):
        self.now += after
        for chunk in np.split(samples, range(1600, len(samples), 1600)):
            self.now += paced * len(chunk) / 8000
            self.session.hear(chunk, self.now)
            self.finals += [
                event for event in advance_sessions([self.session])[0] if isinstance(event, Final)
            ]
        return self


@pytest.mark.parametrize("cut", [3400, 12_000, 20_000])
def test_an_unfinished_answer_does_not_join_the_one_after_a_pause(clean, cut):
    assert values(Talker().say(SPEECH[:cut]).say(SPEECH, after=3).say(PAUSE).finals) == values(clean)


def test_samples_that_were_only_delayed_give_the_whole_answer(clean):
    talker = Talker().say(SPEECH[:16_000]).say(SPEECH[16_000:], after=3, paced=False).say(PAUSE)
    assert values(talker.finals) == values(clean)


def test_a_pause_from_a_sender_that_keeps_no_time_joins_nothing():
    talker = Talker().say(SPEECH[:16_000], paced=False).say(SPEECH[16_000:], after=3, paced=False)
    assert values(talker.say(PAUSE).finals) == []


def test_a_gap_in_the_samples_own_clock_is_loss(clean):
    driver, (at, to) = Driver(), (160 * before_word(clean, word) for word in (2, 3))
    driver.session.hear(SPEECH[:at], driver.now, at=0)
    driver.session.hear(SPEECH[to:], driver.now, at=to)
    assert [final.status for final in driver.end()] == ["no-match"]


@pytest.mark.parametrize("options", [{}, {"model": "classic", "detector": "likelihood"}])
def test_a_slice_is_a_small_part_of_a_long_gap(options):
    session = Session(Options(**options))
    session.hear(np.zeros(59 * 8000, np.float32))
    advance_sessions([session], sliced=True)
    assert session.busy and 0 < 59 * 8000 - session.pending <= (4000 if options else 24_000)


@pytest.mark.parametrize("part", ["_stream", "_question"])
def test_a_fault_ends_only_its_own_session(clean, monkeypatch, part):
    sessions = [Session() for _ in range(3)]
    broken = getattr(sessions[1]._recognizer, part)
    monkeypatch.setattr(broken, "prepare" if part == "_stream" else "hear", lambda *_: 1 / 0)
    monkeypatch.setattr(sessions[1]._recognizer, "options", None)  # so that its stream cannot be opened again
    for session in sessions:
        session.hear(SPEECH[:8000])
    advance_sessions(sessions)
    for session in sessions:
        session.hear(SPEECH[8000:])
        session.end()
    heard = [values(e for e in events if isinstance(e, Final)) for events in advance_sessions(sessions)]
    assert heard == [values(clean), [], values(clean)]
    assert [session.fault is None for session in sessions] == [True, False, True]
