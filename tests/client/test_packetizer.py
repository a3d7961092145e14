import numpy as np
import pytest

from clearline.call.jitter import JitterBuffer
from clearline.call.playout import Playout
from clearline.call.timeline import Timeline
from clearline.errors import ClearlineError
from clearline.keys import Press
from clearline.options import validated
from clearline.rtp.packet import parse_packet
from clearline.rtp.payloads import PAYLOAD_TYPES, read_media
from clearline_client import Sending
from clearline_client.packetizer import Packetizer

TONE = (0.2 * np.sin(np.arange(9600) / 5)).astype(np.float32)


class Heard:
    def __init__(self, outgoing):
        self.pieces, self.keys = [], ""
        playout = Playout(Timeline(self))
        buffer = JitterBuffer(playout)
        for data, _ in outgoing:
            if data:
                buffer.push(read_media(parse_packet(data), PAYLOAD_TYPES))
        buffer.flush()
        playout.deliver()
        self.samples, self.lost = map(np.concatenate, zip(*self.pieces, strict=True))
        self.counts = playout.ledger.take(np.inf)

    def feed(self, samples, lost=None):
        self.pieces.append((samples, np.zeros(len(samples), bool) if lost is None else lost))

    def press(self, key):
        self.keys += key
        return Press(key, 0)


@pytest.mark.parametrize("codec", ["pcmu", "pcma", "l16", "g722", "opus"])
@pytest.mark.parametrize("packet_ms", [10, 20, 60])
def test_audio_and_keys_reach_a_receiver_with_their_timing(codec, packet_ms):
    packetizer = Packetizer(Sending(codec=codec, packet_ms=packet_ms, redundancy=1))
    outgoing = [packet for piece in np.array_split(TONE, 37) for packet in packetizer.push(piece)]
    outgoing += packetizer.press("00*#") + packetizer.push(TONE[:479], flush=True)
    heard = Heard(outgoing)
    assert heard.keys == "00*#" and not heard.lost.any()
    assert (
        len(heard.samples) == 9600 + 4 * 1280 + 480 == round(8000 * sum(seconds for _, seconds in outgoing))
    )
    assert heard.samples[800:9600].std() == pytest.approx(TONE.std(), rel=0.2)


@pytest.mark.parametrize("codec", ["pcmu", "opus"])
def test_lost_samples_become_missing_packets(codec):
    lost = np.isin(np.arange(9600) // 160, [7, 8, 30])
    packetizer = Packetizer(Sending(codec=codec))
    heard = Heard(packetizer.push(TONE[:1200], lost[:1200]) + packetizer.push(TONE[1200:], lost[1200:]))
    np.testing.assert_array_equal(heard.lost, lost)
    assert heard.counts.lost == 3
    assert heard.samples[lost].any() == (codec == "opus")


@pytest.mark.parametrize(("copies", "step", "recovered"), [(1, 1, 1), (2, 1, 2), (1, 3, 3), (2, 2, 4)])
def test_redundancy_reaches_back_by_copies_times_step(copies, step, recovered):
    lost = np.isin(np.arange(9600) // 160, range(20, 25))
    heard = Heard(Packetizer(Sending(codec="l16", redundancy=copies, redundancy_step=step)).push(TONE, lost))
    assert (heard.counts.recovered, heard.counts.lost) == (recovered, 5 - recovered)
    np.testing.assert_allclose(heard.samples, TONE * ~heard.lost, atol=1e-4)


def test_impossible_settings_are_refused():
    with pytest.raises(ClearlineError, match="from 10 to 60"):
        validated(Sending, {"packet_ms": 70})
    with pytest.raises(ClearlineError, match="at most 200"):
        validated(Sending, {"redundancy": 4, "packet_ms": 60})
    with pytest.raises(ClearlineError, match="0 to 9"):
        Packetizer(Sending()).press("12x")
