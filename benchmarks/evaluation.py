"""How the CPU time and memory of `clearline evaluate` grow with the number of recordings.

    python benchmarks/evaluation.py --sizes 50 500 5000 [--engine clearline]

Each row has its own speaker and transcript, and fails, which is the most that a run has to keep and write.
The default engine answers at once, so that only the evaluation is measured.
"""

import argparse
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from clearline.audio.files import read_audio, write_audio
from clearline.sample import SAMPLE_PATH
from clearline.units import RATE, Floats
from clearline_lab.tables import Table

SECONDS = 2


def guess(samples: Floats) -> tuple[str, float]:
    number = zlib.crc32(samples.tobytes())
    return str(number), number / 2**32


def measure(count: int, engine: str, folder: Path) -> list[str]:
    rows = ({"audio_filepath": "a.wav", "text": f"{n:06}", "speaker": n} for n in range(count))
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = [sys.executable, "-m", "clearline_cli", "evaluate", "rows.jsonl", "--engine", engine]
    command += "--jobs 1 --loss 0.2 --burst 3 --html r.html --embed-audio --csv r.csv --junit r.xml".split()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the evaluation failed")
    return [f"{count:,}", f"{usage.ru_utime + usage.ru_stime:.1f}", f"{usage.ru_maxrss / 1024:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 500, 5000])
    parser.add_argument("--engine", default=f"python={Path(__file__).resolve()}:guess")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        write_audio(Path(folder, "a.wav"), read_audio(SAMPLE_PATH)[: SECONDS * RATE])
        rows = [measure(count, arguments.engine, Path(folder)) for count in arguments.sizes]
    print(Table([f"Recordings of {SECONDS} s", "CPU, s", "Peak memory, MB"], rows).markdown())


if __name__ == "__main__":
    main()
