"""Turn public corpora into the 8 kHz manifests that english.sh trains on.

    python recipes/english_corpora.py KIND FOLDER OUT.jsonl

The kinds are at the end of this file. FOLDER is searched at any depth. The audio goes into a folder beside
the manifest.
"""

import csv
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

RATE = 8000
DIGITS = "zero one two three four five six seven eight nine".split()


class Row(NamedTuple):
    audio: Path
    text: str
    speaker: str
    start: int = 0  # samples
    stop: int | None = None


def librispeech(folder: Path) -> Iterator[Row]:
    audio = {path.stem: path for suffix in ("wav", "flac") for path in folder.rglob(f"*.{suffix}")}
    for transcript in sorted(folder.rglob("[!.]*.trans.txt")):
        for line in transcript.read_text().splitlines():
            name, _, text = line.partition(" ")
            if name in audio:
                yield Row(audio.pop(name), text, f"librispeech-{name.split('-')[0]}")


def common_voice(folder: Path) -> Iterator[Row]:
    """Version 1 has CSV files and no speaker ids; later versions have TSV files."""
    audio = {path.name: path for path in folder.rglob("*.mp3")}
    for table in sorted([*folder.rglob("cv-valid-*.csv"), *folder.rglob("validated.tsv")]):
        layout = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if table.suffix == ".tsv" else {}
        for row in csv.DictReader(table.read_text().splitlines(), **layout):
            name = Path(row.get("path") or row["filename"]).name
            if name in audio:
                speaker = row.get("client_id", "")[:6] or name
                yield Row(audio.pop(name), row.get("sentence") or row["text"], f"cv-{speaker}")


def speechocean(folder: Path) -> Iterator[Row]:
    """Its training speakers only."""
    audio = {path.stem: path for path in folder.rglob("*.WAV")}
    for line in (folder / "train/text").read_text().splitlines():
        name, text = line.split(None, 1)
        if name in audio:
            yield Row(audio[name], text, f"so-{name[1:5]}")


def audiomnist(folder: Path) -> Iterator[Row]:
    """12 of each speaker's 50 takes of a digit."""
    for path in sorted(folder.rglob("?_??_*.wav")):
        digit, speaker, take = path.stem.split("_")
        if int(take) < 12:
            yield Row(path, DIGITS[int(digit)], f"audiomnist-{speaker}")


def harper_valley(folder: Path) -> Iterator[Row]:
    """The calls follow scripts, so a text is kept twice for a speaker and 40 times in all."""
    kept = Counter()
    for call in sorted(folder.rglob("transcript/*.json")):
        parties = json.loads((call.parents[1] / "metadata" / call.name).read_text())
        for turn in json.loads(call.read_text()):
            role, text = turn["speaker_role"], turn["human_transcript"].replace("[noise]", "").strip()
            speaker = f"harper-{parties[role]['speaker_id']}"
            if re.fullmatch(r"[a-z' ]+", text) and kept[text, speaker] < 2 and kept[text] < 40:
                kept.update([(text, speaker), text])
                start, stop = (RATE * (turn["start_ms"] + ms) // 1000 for ms in (0, turn["duration_ms"]))
                yield Row(call.parents[1] / "audio" / role / f"{call.stem}.wav", text, speaker, start, stop)


def convert(job: tuple[Row, Path]) -> dict[str, object] | None:
    (source, text, speaker, start, stop), folder = job
    try:
        samples, rate = soundfile.read(source, start=start, stop=stop, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError:
        return None
    x = soxr.resample(samples[:, 0], rate, RATE)
    if len(x) < 2000 or not x.any():
        return None
    level = np.square(x[: len(x) // 160 * 160].reshape(-1, 160)).mean(axis=1)
    loud = np.flatnonzero(level >= level.max() / 1000)
    x = x[max(0, loud[0] * 160 - 1600) : loud[-1] * 160 + 2000]
    name = f"{folder.name}/{source.parent.name}-{source.stem}-{start}.wav"
    soundfile.write(folder.parent / name, 0.9 * x / np.abs(x).max(), RATE)
    words = re.findall(r"[a-z0-9]+(?:'[a-z]+)*", text.lower().replace("’", "'"))
    return {"audio_filepath": name, "text": " ".join(words), "duration": len(x) / RATE, "speaker": speaker}


def main(kind: str, folder: Path, manifest: Path) -> None:
    kinds = (librispeech, common_voice, speechocean, audiomnist, harper_valley)
    read = {one.__name__.replace("_", "-"): one for one in kinds}[kind]
    (audio := manifest.with_suffix("")).mkdir(parents=True, exist_ok=True)
    with Pool() as pool:
        rows = [row for row in pool.imap(convert, [(row, audio) for row in read(folder)], 32) if row]
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    print(f"{manifest}: {len(rows)} utterances, {sum(row['duration'] for row in rows) / 3600:.1f} hours")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
