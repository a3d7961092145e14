"""What RFC 2198 redundancy buys and costs: the table in docs/channel.md.

python recipes/measure_redundancy.py MANIFEST [MODEL]
"""

import sys
from pathlib import Path

from clearline.audio.files import read_audio
from clearline.call.session import Session, advance_sessions
from clearline.options import Options
from clearline.results import Final
from clearline.units import RATE, Floats
from clearline_channel import Link, LinkSettings
from clearline_client import Sending
from clearline_client.packetizer import Packetizer
from clearline_lab.corpus import read_corpus
from clearline_lab.scoring import count_errors

LINE = LinkSettings(loss=0.3, burst=3)
COPIES_AND_STEPS = ((0, 1), (1, 1), (1, 5), (2, 1), (2, 5))


def call(samples: Floats, sending: Sending, link: Link, options: Options) -> tuple[int, list[Final]]:
    """The bytes sent, and the finals."""
    packets = [data for data, _ in Packetizer(sending).push(samples, flush=True) if data]
    receiver = Session(options)
    for packet in packets:
        for arrival in link.send(packet):
            receiver.receive(arrival, 0)
    receiver.end()
    return sum(map(len, packets)), [e for e in advance_sessions([receiver])[0] if isinstance(e, Final)]


def main(manifest: str, model: str = "classic") -> None:
    corpus = [(read_audio(utterance.path), utterance.words) for utterance in read_corpus([Path(manifest)])]
    seconds, words = sum(len(samples) for samples, _ in corpus) / RATE, sum(len(said) for _, said in corpus)
    print(f"{len(corpus)} strings, {words} words\nloss  copies  step  kbit/s  still lost %  word error %")
    for line, copies, step in [(LinkSettings(), 0, 1), *((LINE, *pair) for pair in COPIES_AND_STEPS)]:
        sending = Sending(redundancy=copies, redundancy_step=step)
        size = errors = packets = heard = 0
        for number, (samples, said) in enumerate(corpus):
            sent, finals = call(samples, sending, link := Link(line, number), Options(model=model))
            size += sent
            errors += sum(count_errors(said, [word for final in finals for word in final.text.split()]))
            packets += link.report.packets
            heard += sum(final.channel.received + final.channel.recovered for final in finals)
        print(
            f"{line.loss:4}{copies:8}{step:6}{size * 8 / seconds / 1000:8.0f}"
            f"{100 - 100 * heard / packets:14.1f}{100 * errors / words:14.1f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
