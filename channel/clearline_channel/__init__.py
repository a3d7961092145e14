"""An emulated bad line: loss, timing faults and noise, for samples (`Channel`) and for packets (`Link`)."""

from clearline_channel.channel import Channel
from clearline_channel.link import Link
from clearline_channel.report import Report
from clearline_channel.settings import PRESETS, LinkSettings

__all__ = ["PRESETS", "Channel", "Link", "LinkSettings", "Report"]
