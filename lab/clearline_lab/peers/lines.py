"""The lines on which recognisers are compared, all G.711 mu-law."""

from pathlib import Path

from clearline.options import validated
from clearline_channel import LinkSettings

ANSWER_LINES = {"clean": ("clean",), "bad lines": ("loss-30", "concealed-20", "bursts-20", "gunfire")}


def bad_lines(noise: Path, traces: Path) -> dict[str, LinkSettings]:
    lines: dict[str, dict[str, object]] = {
        "clean": {},
        "bursts-20": {"noise": "bursts", "noise_rate": 0.2},
        "bursts-50": {"noise": "bursts", "noise_rate": 0.5},
        "gunfire": {"preset": "gunfire", "noise_file": noise / "gunshot"},
        "clicks": {"preset": "crackle"},
        "keyboard": {"background": noise / "keyboard", "snr_db": 0},
        "babble": {"background": noise / "babble", "snr_db": 10},
        "loss-10": {"loss": 0.1, "burst": 2},
        "loss-30": {"loss": 0.3, "burst": 3},
        "recorded-loss": {"trace": traces},
        "concealed-20": {"loss": 0.2, "burst": 3, "fill": "conceal"},
        "zeroed-20": {"loss": 0.2, "burst": 3, "fill": "zero"},
        "deleted-20": {"loss": 0.2, "burst": 3, "fill": "cut"},
    }
    return {name: validated(LinkSettings, {"codec": "pcmu", **line}) for name, line in lines.items()}
