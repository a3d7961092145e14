import json

import pytest

from clearline.errors import ClearlineError
from clearline_lab.corpus import Utterance, read_corpus

ROW = json.dumps({"audio_filepath": "audio/a.wav", "text": "four zero", "speaker": "7"})


@pytest.mark.parametrize(
    "saved",
    [
        ROW.encode(),
        f"\ufeff{ROW}\r\n\r\n".encode(),
        f"  {ROW}\r".encode(),
        f"{ROW}\r\n".encode("utf-16"),
        f"\ufeff\r\n\ufeff{ROW}".encode(),
        json.dumps({"audio_filepath": "audio\\a.wav", "text": " Four, 0.", "speaker": 7}).encode(),
    ],
)
def test_manifests_as_people_save_them(tmp_path, saved):
    (tmp_path / "m.jsonl").write_bytes(saved)
    (utterance,) = read_corpus([tmp_path / "m.jsonl"])
    assert utterance._replace(text="") == Utterance(tmp_path / "audio/a.wav", ("four", "zero"), "7")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (ROW.replace("four", "café").encode("cp1252"), "save the manifest as UTF-8"),
        (f'{ROW[:-1]}, "offset": 1.5}}'.encode(), 'line 1 has an "offset"'),
        (f"{ROW}\n{ROW[:-1]}".encode(), "line 2 is not one JSON object"),
        (b'{"audio_filepath": "a.wav", "text": 42}', 'line 1 needs "text", as a quoted string'),
        (b"[1]", 'needs "audio_filepath"'),
        (b"\n", "no utterances"),
    ],
)
def test_a_bad_manifest_names_its_fault(tmp_path, saved, cause):
    (tmp_path / "m.jsonl").write_bytes(saved)
    with pytest.raises(ClearlineError, match=cause):
        read_corpus([tmp_path / "m.jsonl"])


def test_a_folder_for_each_word(tmp_path):
    for name in (
        "Up/ann_nohash_1.wav",
        "Up/.DS_Store",
        "Up/Thumbs.db",
        "7/b.flac",
        "_background_noise_/n.wav",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [(u.words, u.speaker) for u in read_corpus([tmp_path])] == [(("seven",), "b"), (("up",), "ann")]


def test_a_row_may_have_its_own_grammar_and_value(tmp_path):
    (tmp_path / "menu.txt").write_text("sales\nbilling")
    rows = [
        {"text": "March 3rd", "grammar": "date", "value": "????0303"},
        {"grammar": ["menu.txt", "digits"], "value": {"to": "sales"}},
        {"text": "no", "grammar": "", "value": ""},
    ]
    (tmp_path / "m.jsonl").write_text(
        "\n".join(json.dumps({"audio_filepath": "a.wav", **row}) for row in rows)
    )
    assert [(u.transcript, u.grammar, u.value) for u in read_corpus([tmp_path / "m.jsonl"])] == [
        ("March 3rd", "date", "????0303"),
        ("", ("sales\nbilling", "digits"), {"to": "sales"}),
        ("no", "", None),
    ]
    (tmp_path / "menu.txt").unlink()
    with pytest.raises(ClearlineError, match=r"line 2: .*menu\.txt: No such file"):
        read_corpus([tmp_path / "m.jsonl"])
