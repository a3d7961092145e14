import numpy as np
import pytest

from clearline.audio.files import read_audio
from clearline.call.call import Call, advance_calls
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.rtp.packet import RtpPacket
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel import Link, LinkSettings
from clearline_client import Sending
from clearline_client.packetizer import Outgoing, Packetizer

SPEECH = read_audio(SAMPLE_PATH)
PAUSE = np.zeros(3 * 8000, np.float32)
NO_INPUT = Options(no_input_ms=1000)


class Driver:
    """Runs a call on a made-up clock."""

    def __init__(self, options=None):
        self.call, self.now, self.finals = Call(options), 1000.0, []
        self.advance()

    def advance(self):
        self.call.tick(self.now)
        self.finals += [event for event in advance_calls([self.call])[0] if isinstance(event, Final)]

    def send(self, outgoing, paced=True, batch=10):
        for number, (data, seconds) in enumerate(outgoing, 1):
            if data:
                self.call.receive(data, self.now)
            self.now += seconds * paced
            if number % batch == 0:
                self.advance()
        return self

    def wait(self, seconds):
        return self.send([Outgoing(None, 0.1)] * round(10 * seconds), batch=1)

    def end(self, last_sequence=None):
        self.call.end(last_sequence)
        self.advance()
        return self.finals


def packets(*audio, **sending):
    return Packetizer(Sending(**sending)).push(np.concatenate(audio), flush=True)


def outline(finals):
    return [
        (f.text, f.reason, f.time, f.channel, [(word.start, word.end) for word in f.words]) for f in finals
    ]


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
    driver.call.resume(driver.now)
    assert outline(driver.wait(0.5).send(sent[120:]).end()) == outline(clean)


def test_the_final_comes_when_packets_stop():
    (final,) = Driver().send(packets(SPEECH)).wait(3).finals
    assert (final.text, final.status, final.reason) == (SAMPLE_TEXT, "match", "silence")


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
    first = packets(SPEECH, PAUSE, PAUSE, SPEECH)
    quiet = range(len(SPEECH) // 160, len(SPEECH) // 160 + 300)
    numbers = iter(range(9999))
    outgoing = [
        Outgoing(
            None if slot in quiet else bytes(RtpPacket(0, next(numbers), 160 * slot, 7, data[12:])), seconds
        )
        for slot, (data, seconds) in enumerate(first)
    ]
    live, at_once = (Driver().send(outgoing, paced).end() for paced in (True, False))
    assert outline(live) == outline(at_once)
    assert [(final.text, final.channel.lost) for final in live] == [(SAMPLE_TEXT, 0)] * 2


def test_bad_packets_and_rtcp_spoil_nothing(clean):
    sent = packets(SPEECH)
    driver = Driver().send(sent[:100])
    for bad in (b"", b"RIFF" * 9, bytes(RtpPacket(18, 1, 1, 1, b"abc"))):
        with pytest.raises(ClearlineError):
            driver.call.receive(bad, driver.now)
    for ignored in (bytes.fromhex("80c90001 00000007"), bytes(RtpPacket(0, 1, 1, 1, bytes(160)))):
        assert not driver.call.receive(ignored, driver.now)
    assert driver.call.receive(sent[100].data, driver.now)
    assert outline(driver.send(sent[101:]).end()) == outline(clean)


def test_timestamp_leaps_are_refused_and_bounded():
    call = Call()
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
    driver.call.listen(Options(grammar=f"digits?length={len(SAMPLE_TEXT.split())}"))
    first, second = driver.send(packetizer.push(SPEECH, flush=True), batch=batch).end()
    assert first.text == second.text == SAMPLE_TEXT
    assert second.words[0].start - first.words[0].start == pytest.approx(0.02 * (len(before) + 1), abs=0.1)


def test_silence_before_listen_does_not_count_against_its_timer():
    driver = Driver().wait(1.9)
    driver.call.listen(NO_INPUT)
    assert not driver.wait(0.9).finals
    assert [final.status for final in driver.wait(1).finals] == ["no-input"]


def test_a_keyed_answer_survives_a_listen_straight_after_it():
    driver = Driver().send(Packetizer(Sending()).press("0042#"), paced=False)
    driver.call.listen(Options(grammar="boolean"))
    assert [final.value for final in driver.end()] == ["0042", None]


def test_a_key_whose_packets_were_all_lost_is_not_skipped():
    sent = Packetizer(Sending()).press("1234#")
    del sent[14:21]
    assert [(final.status, final.channel.lost) for final in Driver().send(sent).end()] == [("no-match", 7)]


def test_held_timers_start_when_told():
    driver = Driver(Options(no_input_ms=1000, hold_timers=True)).wait(5)
    driver.call.start_timers()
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
        Call().end("7")


def test_a_bad_listen_leaves_the_recognition_running(clean):
    sent = packets(SPEECH)
    driver = Driver().send(sent[:100])
    with pytest.raises(ClearlineError, match="banana"):
        driver.call.listen(Options(grammar="one|banana"))
    assert outline(driver.send(sent[100:]).end()) == outline(clean)


def test_a_call_without_packets_still_has_a_final():
    assert [final.status for final in Driver().end()] == ["no-input"]
