"""Time and peak memory of `clearline transcribe` on captures of growing length.

python benchmarks/captures.py [--calls 50] [--minutes 1 4 60] [--model neural]
"""

import argparse
import json
import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from dpkt import ethernet, ip, pcap, udp

from clearline.audio.files import read_audio
from clearline.codecs import CODECS
from clearline.codecs.framing import Framer
from clearline.rtp.packet import RtpPacket
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import RATE

PACKET, RTP_BYTES, ANSWER_SECONDS = 160, 172, 10


def write_capture(path: Path, calls: int, minutes: float) -> None:
    """Simultaneous PCMU calls, each of which says the sample every ten seconds."""
    speech = read_audio(SAMPLE_PATH)
    payloads = Framer(CODECS["pcmu"], PACKET).push(np.pad(speech, (0, ANSWER_SECONDS * RATE - len(speech))))
    bodies = [udp.UDP(dport=20000 + 2 * n, ulen=8 + RTP_BYTES, data=bytes(RTP_BYTES)) for n in range(calls)]
    headers = [bytes(ethernet.Ethernet(data=ip.IP(p=17, data=body)))[:-RTP_BYTES] for body in bodies]
    with path.open("wb") as file:
        writer = pcap.Writer(file)
        for n, payload in zip(range(round(60 * minutes * RATE / PACKET)), cycle(payloads)):
            packet = bytes(RtpPacket(0, n, n * PACKET, 1, payload))
            writer.writepkts((n * PACKET / RATE, header + packet) for header in headers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 4, 60])
    parser.add_argument("--model", default="neural")
    given = parser.parse_args()
    for minutes in given.minutes:
        with TemporaryDirectory() as folder:
            write_capture(path := Path(folder, "calls.pcap"), given.calls, minutes)
            command = [sys.executable, "-m", "clearline_cli", "transcribe", "--json", "--model", given.model]
            with subprocess.Popen([*command, path], stdout=subprocess.PIPE) as process:
                finals = json.load(process.stdout)["finals"]
                used = os.wait4(process.pid, 0)[2]
            right = sum(final["status"] == "match" and final["text"] == SAMPLE_TEXT for final in finals)
            print(
                f"{minutes:g} min, {path.stat().st_size / 1e6:.0f} MB: {used.ru_utime + used.ru_stime:.1f} s "
                f"of CPU, {used.ru_maxrss / 1e3:.0f} MB at most, {right} of {len(finals)} finals right",
                flush=True,
            )
