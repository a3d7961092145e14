import re
import socket
import subprocess
import sys

import numpy as np
import pytest

from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from tests.server.support import (
    END,
    SPEECH,
    dial,
    heard,
    needs,
    of_type,
    open_udp,
    play_with_ffmpeg,
    receive_until,
    rest,
    rtp,
    silence,
    wait_until_idle,
)


def sender():
    return socket.socket(type=socket.SOCK_DGRAM)


@needs("ffmpeg")
@pytest.mark.parametrize("encoding", ["pcm_mulaw -ar 8000", "g722 -ar 16000", "libopus -payload_type 111"])
def test_ffmpeg_as_the_sender(server, encoding):
    with dial(server) as link:
        play_with_ffmpeg(SAMPLE_PATH, open_udp(link), encoding)
        link.send(END)
        events = rest(link)
    assert heard(events) == SAMPLE_TEXT and not of_type(events, "error")


@needs("ffmpeg")
def test_ffmpeg_through_the_channel(server):
    with dial(server) as link:
        flags = f"--listen 127.0.0.1:0 --to udp://127.0.0.1:{open_udp(link)} --loss 0.1 --seed 1"
        command = [sys.executable, "-m", "clearline_cli", "channel", *flags.split()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as channel:
            try:
                port = int(re.search(r"from udp://127.0.0.1:(\d+)", channel.stdout.readline())[1])
                play_with_ffmpeg(SAMPLE_PATH, port)
                final = receive_until(link, "final")
            finally:
                channel.terminate()
    assert final["text"] == SAMPLE_TEXT and 10 < final["channel"]["lost"] < 60


def test_the_port_keeps_to_its_first_sender(server):
    with dial(server) as link, sender() as first, sender() as second:
        address = ("127.0.0.1", open_udp(link))
        for not_rtp in (b"hello", b"\x80\xc8\x00\x01abcd"):
            second.sendto(not_rtp, address)
        for packet, other in zip(rtp(), rtp(payload_type=55), strict=True):
            first.sendto(packet, address)
            second.sendto(other, address)
        link.send(END)
        events = rest(link)
    assert heard(events) == SAMPLE_TEXT and not of_type(events, "error")


def test_the_call_follows_its_stream_to_a_new_port_without_waiting_for_the_end(server):
    with dial(server) as link, sender() as first, sender() as second, sender() as stranger:
        address, packets = ("127.0.0.1", open_udp(link)), rtp(np.concatenate([SPEECH, silence(3)]))
        for packet in packets[:80]:
            first.sendto(packet, address)
        for packet in packets[80:]:
            stranger.sendto(packet[:8] + b"else" + bytes(160), address)
            second.sendto(packet, address)
        final = receive_until(link, "final")
    assert (final["text"], final["status"], final["channel"]["lost"]) == (SAMPLE_TEXT, "match", 0)


def test_a_stranger_who_knows_the_stream_cannot_take_it_from_a_live_sender(server):
    with dial(server) as link, sender() as first, sender() as stranger:
        address, packets = ("127.0.0.1", open_udp(link)), rtp()
        for number, packet in enumerate(packets):
            for forged in packets[number : number + 3] if number else []:
                stranger.sendto(forged[:12] + bytes(160), address)
            first.sendto(packet, address)
        link.send(END)
        assert heard(rest(link)) == SAMPLE_TEXT


@pytest.mark.parametrize("abruptly", [False, True])
def test_the_port_is_even_and_closes_with_the_websocket(server, abruptly):
    with sender() as successor:
        with dial(server) as link:
            port = open_udp(link)
            assert port % 2 == 0 and open_udp(link) == port
            with pytest.raises(OSError, match="in use"):
                successor.bind(("127.0.0.1", port))
            if abruptly:
                link.socket.shutdown(socket.SHUT_RDWR)
        wait_until_idle(server)
        successor.bind(("127.0.0.1", port))
