"""Every link option: the same names for files, packets, the proxy and evaluation."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from clearline.codecs import CODECS, CodecName
from clearline.errors import ClearlineError
from clearline.units import RATE
from clearline_channel.amr import AMR_CODECS, AmrName
from clearline_channel.loss import GilbertElliott

Preset = Literal["clean", "wifi", "mobile", "congested", "crackle", "gunfire"]
Noise = Literal["none", "bursts", "shots", "impulses", "poisson", "pulses"]
Fill = Literal["flag", "zero", "conceal", "cut"]

LINE_CODECS = CODECS | AMR_CODECS
PRESETS: dict[str, dict[str, object]] = {
    "clean": {},
    "wifi": {"loss": 0.05, "burst": 2, "delay_ms": 20, "jitter_ms": 60, "duplicate": 0.01},
    "mobile": {"loss": 0.1, "burst": 3, "delay_ms": 80, "jitter_ms": 100, "stall_ms": 500},
    "congested": {"loss": 0.3, "burst": 3, "delay_ms": 150, "jitter_ms": 150, "reorder": 0.05},
    "crackle": {"noise": "impulses", "noise_rate": 0.05, "sinr_db": 0},
    "gunfire": {"noise": "shots", "noise_rate": 0.2, "sinr_db": -10},
}
# These describe a recording; a link in front of a sender carries whatever packets it is given.
RECORDING_ONLY = ("codec", "packet_ms", "fill")
_PARTNERS = {
    "loss": ("burst",),
    "trace": ("trace_track",),
    "noise": ("noise_rate", "sinr_db", "noise_ms"),
    "background": ("snr_db",),
    "stall_ms": ("stall_every_s",),
}


def _between(low: float, high: float, hint: str = "") -> AfterValidator:
    def check(value: float | None) -> float | None:
        if value is not None and not low <= value <= high:
            raise ValueError(f"must be from {low:g} to {high:g}{hint}, not {value:g}")
        return value

    return AfterValidator(check)


Share = Annotated[float, _between(0, 1, " (0.2 is 20 %)")]
Milliseconds = Annotated[float, _between(0, 10_000)]
Decibels = Annotated[float, _between(-60, 100)]


class LinkSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Preset = Field("clean", description="A named line, which other options change")
    seed: int = Field(0, ge=0, description="The same seed gives the same damage")

    loss: Share = Field(0, description="Share of packets lost")
    burst: Annotated[float | None, _between(1, 10_000)] = Field(
        None, description="Mean packets in a run of losses; without it, losses are independent"
    )
    gemodel: str | None = Field(None, description="Loss in netem's terms, P R 1-H 1-K: '5% 30%'")
    trace: Path | None = Field(
        None, description="Replay a file of 0 and 1 (1 is lost), a capture's loss and delay, or a folder"
    )
    trace_track: int | None = Field(
        None, ge=0, description="Which stream of the capture; without it, the one that lost most"
    )

    delay_ms: Milliseconds = Field(0, description="Constant delay")
    jitter_ms: Milliseconds = Field(0, description="Each packet takes up to this much longer")
    reorder: Share = Field(0, description="Share of packets that the next one overtakes")
    duplicate: Share = Field(0, description="Share of packets that arrive twice")
    stall_ms: Milliseconds = Field(0, description="Length of a stall, after which the line catches up")
    stall_every_s: Annotated[float, _between(0.1, 3600)] = Field(10, description="Mean time between stalls")

    bit_errors: Share = Field(0, description="Share of payload bits inverted")
    noise: Noise = Field("none", description="Impulsive noise")
    noise_rate: Share = Field(0.1, description="Share of samples that the impulsive noise touches")
    sinr_db: Decibels = Field(0, description="Signal to impulsive noise ratio; bursts ignore it")
    noise_ms: Annotated[float | None, _between(0.125, 1000)] = Field(
        None, description="Length of a burst (25), a shot (62.5) or an impulse's ringing (none)"
    )
    noise_file: Path | None = Field(None, description="A recording, or a folder of them, to take shots from")
    background: Path | None = Field(None, description="A recording, or a folder of them, to add throughout")
    snr_db: Decibels = Field(10, description="Signal to background ratio")

    codec: Literal[CodecName, AmrName] | None = Field(None, description="Encode and decode the audio")
    packet_ms: Annotated[int, _between(10, 60)] = Field(20, description="Audio in each packet")
    fill: Fill = Field("flag", description="What a lost packet becomes (flag is zeros with a loss mask)")

    @property
    def packet_samples(self) -> int:
        return self.packet_ms * RATE // 1000

    @property
    def files(self) -> list[Path]:
        """The files and folders that the link reads."""
        return [path for path in (self.trace, self.noise_file, self.background) if path]

    @property
    def loss_model(self) -> GilbertElliott:
        return _parse_gemodel(self.gemodel) if self.gemodel else GilbertElliott.of(self.loss, self.burst)

    def refuse_idle_options(self, *others: LinkSettings) -> None:
        """An option given without its partner does nothing, and a tester would trust damage never done.

        Not a validator, as a sweep or a condition may supply the partner later. So it is enough that one of
        the `others`, which are the rest of the run's lines, has both.
        """
        lines = [link.model_fields_set for link in (self, *others)]
        for partner, names in _PARTNERS.items():
            for name in self.model_fields_set.intersection(names):
                if not any({name, partner} <= line for line in lines):
                    given, needed = (f"--{option.replace('_', '-')}" for option in (name, partner))
                    raise ClearlineError("bad-option", f"{given} does nothing without {needed}")

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        preset = PRESETS.get(str(given.get("preset")), {})
        replaced = ("loss", "burst") if given.get("gemodel") or given.get("trace") else ()
        return {name: value for name, value in preset.items() if name not in replaced} | given

    @field_validator("gemodel")
    @classmethod
    def _check_gemodel(cls, text: str | None) -> str | None:
        if text is not None:
            _parse_gemodel(text)
        return text

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if sum(map(bool, (self.loss or self.burst, self.gemodel, self.trace))) > 1:
            raise ValueError("give only one of loss (with burst), gemodel and trace")
        if self.noise_file and self.noise != "shots":
            raise ValueError("noise_file needs noise=shots; to add a recording throughout, use background")
        try:
            GilbertElliott.of(self.loss, self.burst)
            if self.codec:
                LINE_CODECS[self.codec].encoder(self.packet_samples)
        except ClearlineError as error:
            raise ValueError(error.message) from None
        return self


def _parse_gemodel(text: str) -> GilbertElliott:
    # netem reads a bare 0.1 as 0.1 %, and our other options as 10 %, so the sign is required.
    percentage = r"([0-9]{1,3}(?:\.[0-9]*)?|\.[0-9]+) ?%"
    shares = [float(number) / 100 for number in re.findall(percentage, text)]
    if re.sub(percentage, "", text).strip(" ,") or not 1 <= len(shares) <= 4 or max(shares) > 1:
        raise ValueError("must be one to four percentages from 0% to 100%, as in '5% 30% 100% 0%'")
    return GilbertElliott(*shares) if len(shares) > 1 else GilbertElliott(shares[0], 1 - shares[0])
