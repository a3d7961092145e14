"""What a line does to a recording, and where. It follows from the seed, so it can be done again."""

from typing import NamedTuple

import numpy as np

from clearline.audio.tracks import Tracks
from clearline.units import RATE, Audio, Floats, Mask
from clearline_channel import Channel, LinkSettings
from clearline_channel.line import Line
from clearline_channel.mixing import Mixer
from clearline_channel.timing import missed_packets
from clearline_lab.evaluation.engines.engine import Engine

_NOISE_STEP = RATE // 50


class Marks(NamedTuple):
    """Rows of a start and an end, in seconds."""

    lost: Floats
    noise: Floats  # impulsive; a background and bit errors fall everywhere

    @property
    def lost_seconds(self) -> float:
        return float(np.diff(self.lost).sum())


def damage(samples: Floats, link: LinkSettings, number: int) -> Audio:
    """Each recording draws its own damage from the link's seed, whichever worker or batch it is in."""
    return Channel(link, connection=number).degrade(samples)


def damaged_parties(tracks: Tracks, link: LinkSettings, number: int) -> list[Audio]:
    return [tracks.ended(damage(samples, link, number)) for samples in tracks.parties.values()]


def link_for(engine: Engine, link: LinkSettings) -> LinkSettings:
    return link if engine.is_told_of_loss else concealing(link)


def concealing(link: LinkSettings) -> LinkSettings:
    """The same gaps, hidden as a telephone stack would hide them."""
    return link.model_copy(update={"fill": "conceal"}) if link.fill == "flag" else link


def marks(length: int, link: LinkSettings, number: int) -> Marks:
    line = Line(link.model_copy(update={"background": None}), number)
    lost = np.fromiter(missed_packets(line), bool, -(-length // link.packet_samples))
    hit = np.zeros(0, bool)
    if link.noise != "none" and length:
        changed = Mixer(line).whole(np.ones(length, np.float32)) != 1
        hit = np.logical_or.reduceat(changed, np.arange(0, length, _NOISE_STEP))
    return Marks(_spans(lost, link.packet_samples, length), _spans(hit, _NOISE_STEP, length))


def _spans(flags: Mask, step: int, length: int) -> Floats:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    spans: Floats = (np.minimum(edges * step, length) / RATE).astype(np.float32).reshape(-1, 2)
    return spans
