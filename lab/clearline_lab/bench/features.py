"""What each feature costs, on short and on long input."""

import asyncio
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import get_args

from clearline.acoustic.loading import BUNDLED
from clearline.audio.files import encode_audio, read_audio
from clearline.codecs import CodecName, round_trip
from clearline.errors import ClearlineError
from clearline.options import Compensation, Detector, Options
from clearline.recognizer import Recognizer
from clearline.text import DIGIT_WORDS
from clearline.transcription import transcribe_audio
from clearline.units import Floats
from clearline_channel import Channel, LinkSettings
from clearline_channel.settings import Noise
from clearline_lab.bench.material import Material
from clearline_lab.bench.measuring import Cost, Preparer, Sizes, cost, process_clock
from clearline_lab.bench.offline import CLEARLINE
from clearline_lab.bench.serving import fast_call, packets
from clearline_server.process import ServerProcess

# Compensation works only where there is damage.
BAD_LINE = LinkSettings(loss=0.2, burst=3, noise="bursts", noise_rate=0.1)
THOUSAND_PHRASES = "|".join(map(" ".join, product(DIGIT_WORDS, repeat=3)))


def recognition_costs(material: Material, sizes: Sizes) -> Iterator[Cost]:
    def recognising(link: LinkSettings, options: Options) -> Preparer:
        return lambda seconds: partial(
            transcribe_audio, [Channel(link).degrade(material.stretch(seconds))], options
        )

    for model, compensation in product(BUNDLED, get_args(Compensation)):
        if _is_supported(options := Options(model=model, compensation=compensation)):
            yield cost(f"{model}, {compensation}, bad line", recognising(BAD_LINE, options), sizes)
    for detector in get_args(Detector)[1:]:
        options = Options(model="classic", compensation="frc-afop", detector=detector)
        yield cost(f"classic, frc-afop, {detector} detector, bad line", recognising(BAD_LINE, options), sizes)
    for name, grammar in (("digits", "digits"), ("card", "card"), ("1,000 phrases", THOUSAND_PHRASES)):
        yield cost(f"Grammar: {name}", recognising(LinkSettings(), Options(grammar=grammar)), sizes)


def _is_supported(options: Options) -> bool:
    try:
        Recognizer(options)
    except ClearlineError:
        return False
    return True


def channel_costs(material: Material, sizes: Sizes) -> Iterator[Cost]:
    def on_samples(work: Callable[[Floats], object]) -> Preparer:
        return lambda seconds: partial(work, material.stretch(seconds))

    def decoding(suffix: str) -> Preparer:
        return lambda seconds: partial(read_audio, encode_audio(material.stretch(seconds), suffix))

    for suffix in (".wav", ".flac"):
        yield cost(f"Read {suffix}", decoding(suffix), sizes)
    for codec in get_args(CodecName):
        yield cost(f"Encode and decode {codec}", on_samples(partial(round_trip, codec=codec)), sizes)
    lines = {"loss": LinkSettings(loss=0.2), "concealed loss": LinkSettings(loss=0.2, fill="conceal")}
    lines |= {f"{noise} noise": LinkSettings(noise=noise) for noise in get_args(Noise)[1:]}
    lines["bit errors"] = LinkSettings(bit_errors=0.01)
    for name, link in lines.items():
        yield cost(f"Degrade: {name}", on_samples(Channel(link).degrade), sizes)


def proxy_costs(server: ServerProcess, material: Material, sizes: Sizes) -> Iterator[Cost]:
    for preset in ("mobile", "gunfire"):
        command = [*CLEARLINE, "channel", "--listen", "127.0.0.1:0", "--to", server.ws, "--preset", preset]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            try:
                url = next(word for line in proxy.stdout or () for word in line.split() if "://" in word)
                calling = partial(_calling, material, url)
                yield cost(f"Link proxy: {preset}", calling, sizes, process_clock(proxy.pid))
            finally:
                proxy.terminate()


def _calling(material: Material, url: str, seconds: float) -> Callable[[], object]:
    messages = packets(material.stretch(seconds))
    return lambda: asyncio.run(fast_call(url, messages))
