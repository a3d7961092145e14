"""Audio from a microphone."""

import queue
from collections.abc import Iterator

from clearline.audio.resampling import Resampler
from clearline.errors import ClearlineError
from clearline.units import Floats

_BLOCK_SECONDS = 0.02
_PATIENCE_SECONDS = 5


def microphone(device: int | str | None = None) -> Iterator[Floats]:
    """Endless blocks of 8 kHz audio from an input device, by number or by part of its name."""
    try:
        import sounddevice
    except ImportError:
        message = 'the microphone needs sounddevice: in the Clearline checkout, pip install ".[mic]"'
        raise ClearlineError("missing-extra", message) from None
    except OSError:
        raise ClearlineError(
            "no-microphone", "the microphone needs PortAudio (libportaudio2 on Debian)"
        ) from None
    blocks: queue.SimpleQueue[Floats] = queue.SimpleQueue()
    try:
        rate = sounddevice.query_devices(device, "input")["default_samplerate"]
        resampler = Resampler(rate)
        with sounddevice.InputStream(
            device=device,
            samplerate=rate,
            blocksize=round(rate * _BLOCK_SECONDS),
            channels=1,
            dtype="float32",
            callback=lambda block, *_: blocks.put(block[:, 0].copy()),
        ):
            while True:
                yield resampler.push(blocks.get(timeout=_PATIENCE_SECONDS))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise ClearlineError(
            "no-microphone", f"cannot open a microphone: {' '.join(str(error).split())}"
        ) from None
    except queue.Empty:
        raise ClearlineError("no-microphone", "the microphone has stopped giving audio") from None
