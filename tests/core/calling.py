"""A session on a made-up clock."""

import numpy as np

from clearline.audio.files import read_audio
from clearline.call.session import Session, advance_sessions
from clearline.results import Final
from clearline.sample import SAMPLE_PATH
from clearline_client import Sending
from clearline_client.packetizer import Outgoing, Packetizer

SPEECH = read_audio(SAMPLE_PATH)
PAUSE = np.zeros(3 * 8000, np.float32)


class Driver:
    def __init__(self, options=None):
        self.session, self.now, self.finals = Session(options), 1000.0, []
        self.advance()

    def advance(self):
        self.session.tick(self.now)
        self.finals += [event for event in advance_sessions([self.session])[0] if isinstance(event, Final)]
        assert self.session.fault is None

    def send(self, outgoing, paced=True, batch=10):
        for number, (data, seconds) in enumerate(outgoing, 1):
            if data:
                self.session.receive(data, self.now)
            self.now += seconds * paced
            if number % batch == 0:
                self.advance()
        return self

    def wait(self, seconds):
        return self.send([Outgoing(None, 0.1)] * round(10 * seconds), batch=1)

    def end(self, last_sequence=None):
        self.session.end(last_sequence)
        self.advance()
        return self.finals


def packets(*audio, **sending):
    return Packetizer(Sending(**sending)).push(np.concatenate(audio), flush=True)


def outline(finals):
    return [
        (f.text, f.reason, f.time, f.channel, [(word.start, word.end) for word in f.words]) for f in finals
    ]
