"""What to evaluate: lines, and ways of recognising, from the short specifications that users type."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, get_args

from pydantic import BaseModel

from clearline.errors import ClearlineError
from clearline.options import Compensation, Options, validated
from clearline_channel import PRESETS, LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.engines.engine import IN_PROCESS, Engine

DEFAULT_SWEEP = "loss=0,0.05,0.1,0.2,0.3,0.4,0.5"


class Point(BaseModel):
    """A condition's place in a sweep."""

    setting: str
    value: float


class Condition(NamedTuple):
    name: str
    link: LinkSettings
    point: Point | None = None


class Method(NamedTuple):
    name: str
    options: Options
    engine: Engine = IN_PROCESS

    @property
    def threshold(self) -> float:
        """Our default means nothing on another engine's scale of confidence."""
        applies = self.engine.is_clearline or "threshold" in self.options.model_fields_set
        return self.options.threshold if applies else 0.0

    def options_for(self, utterance: Utterance) -> Options:
        own = utterance.grammar
        return self.options.model_copy(update={"grammar": own}) if own else self.options


def plan_conditions(base: LinkSettings, conditions: Sequence[str], sweeps: Sequence[str]) -> list[Condition]:
    """Each condition (`mobile`, `loss=0.2,burst=3`) and each sweep (`loss=0,0.1`) changes the base link.

    With neither, the base link is the one condition; or loss is swept, if the base names no damage.
    """
    planned = [_condition(base, text) for text in conditions]
    for sweep in sweeps:
        planned += _sweep(base, sweep)
    if not planned:
        is_described = base.model_fields_set - {"seed", "burst"}
        planned = [Condition(_name_of(base), base)] if is_described else _sweep(base, DEFAULT_SWEEP)
    _refuse_repeats([condition.name for condition in planned])
    for condition in planned:
        condition.link.refuse_idle_options(*(other.link for other in planned))
    return planned


def plan_methods(
    base: Options, methods: Sequence[str], engines: Sequence[Engine] = (IN_PROCESS,)
) -> list[Method]:
    """Each method (`classic,frc-afop`, `threshold=0.9`) changes the base options of each Clearline engine."""

    def setting_of(word: str) -> str:
        return "compensation" if word in get_args(Compensation) else "model"

    if methods and not any(engine.is_clearline for engine in engines):
        raise ClearlineError("bad-option", "--method sets Clearline's options: add --engine clearline")
    _refuse_repeats(methods)
    variants = {text: _changed(base, _settings(text, setting_of)) for text in methods}
    if len(engines) == 1 and engines[0].is_clearline:
        variants = variants or {f"{base.model},{base.compensation}": base}
        return [Method(name, options, engines[0]) for name, options in variants.items()]
    return [
        Method(f"{name} {text}".strip(), options, engine)
        for name, engine in zip(_engine_names(engines), engines, strict=True)
        for text, options in (variants if variants and engine.is_clearline else {"": base}).items()
    ]


def _engine_names(engines: Sequence[Engine]) -> list[str]:
    """By kind and not by address, so that a baseline outlives a change of port."""
    kinds = [engine.address.partition("=")[0] for engine in engines]
    return [f"{k} {kinds[: n + 1].count(k)}" if kinds.count(k) > 1 else k for n, k in enumerate(kinds)]


def _name_of(link: LinkSettings) -> str:
    preset = PRESETS[link.preset]
    given = link.model_dump(exclude_unset=True, exclude={"seed"})
    return ",".join(v if k == "preset" else f"{k}={v}" for k, v in given.items() if preset.get(k) != v)


def _condition(base: LinkSettings, text: str) -> Condition:
    changes = _settings(text, lambda _: "preset")
    if "preset" in changes and "preset" in base.model_fields_set:
        raise ClearlineError("bad-option", f"{text!r} and --preset both name a preset; use --condition twice")
    return Condition(text, _changed(base, changes))


def _sweep(base: LinkSettings, text: str) -> list[Condition]:
    name, _, listed = text.partition("=")
    setting = _spelt(name)
    try:
        values = sorted(float(value) for value in listed.split(","))
    except ValueError:
        raise ClearlineError("bad-option", f"sweep {text!r} is not like loss=0,0.1,0.2") from None
    return [
        Condition(
            f"{setting}={value:g}", _changed(base, {setting: value}), Point(setting=setting, value=value)
        )
        for value in values
    ]


def _settings(text: str, setting_of: Callable[[str], str]) -> dict[str, str]:
    """`a=1,b=2` as a mapping; `setting_of` names the setting that a bare word is a value of."""
    settings: dict[str, str] = {}
    for part in text.split(","):
        name, equals, value = part.partition("=")
        name, value = (_spelt(name), value) if equals else (setting_of(part.strip()), part)
        if name in settings:
            raise ClearlineError("bad-option", f"{text!r} sets {name} twice; repeat the flag to compare two")
        settings[name] = value.strip()
    return settings


def _spelt(name: str) -> str:
    return name.strip().lstrip("-").replace("-", "_")


def _changed[Settings: BaseModel](base: Settings, changes: Mapping[str, object]) -> Settings:
    return validated(type(base), {**base.model_dump(exclude_unset=True), **changes})


def _refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ClearlineError("bad-option", f"{repeated[0]!r} is given twice")
