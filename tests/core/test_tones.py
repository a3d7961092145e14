"""Tones are never words, the keypad's are keys, and voices are left alone."""

import numpy as np
import pytest

import clearline
from clearline import Recognizer
from clearline.audio.files import read_audio
from clearline.codecs import round_trip
from clearline.recognizer import advance
from clearline.results import Final
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.tones.filter import ToneFilter
from clearline.units import Audio
from clearline_channel import Channel
from clearline_lab.corpus import read_corpus

SPEECH = read_audio(SAMPLE_PATH)
KEYPAD = {
    key: (row, column)
    for row, keys in zip((697, 770, 852, 941), ("123A", "456B", "789C", "*0#D"), strict=True)
    for column, key in zip((1209, 1336, 1477, 1633), keys, strict=True)
}


def tone(hertz, on, off=0.0, times=1, levels=(0.15,) * 4):
    time = np.arange(round(8000 * on)) / 8000
    sound = sum(level * np.sin(2 * np.pi * f * time + f) for f, level in zip(hertz, levels, strict=False))
    return np.tile(np.pad(sound, (0, round(8000 * off))), times)


def dialled(keys, on=0.07, off=0.07, tuning=1.0, **levels):
    return np.concatenate([tone(np.multiply(KEYPAD[key], tuning), on, off, **levels) for key in keys])


def on_a_line(*parts, hiss=3e-4):
    samples = np.pad(np.concatenate(parts), (3037, 4000))
    return round_trip(np.float32(samples + np.random.default_rng(0).normal(0, hiss, len(samples))), "pcmu")


def filtered(samples, lost=None, cuts=()):
    """The audio that is left, and each key with the sample at which it was known."""
    tones, pieces, keys, at = ToneFilter(), [], [], 0
    lost = np.zeros(len(samples), bool) if lost is None else lost
    for end in [*cuts, len(samples)]:
        while at < end or (end == len(samples) and not (pieces and pieces[-1].last)):
            audio, used, press = tones.push(Audio(samples[at:end], lost[at:end], end == len(samples)))
            pieces.append(audio)
            at += used
            keys += [(press.key, at)] if press else []
    return np.concatenate([piece.samples for piece in pieces]), keys


def events(samples, lost=None, **options):
    recognizer = Recognizer(**options)
    return recognizer.push(samples, lost) + recognizer.finish()


def values(samples, lost=None, **options):
    return [event.value for event in events(samples, lost, **options) if isinstance(event, Final)]


TONES = {
    "beep": tone([1000], 0.25),
    "pips": tone([1400], 0.07, 0.3, 2),
    "American busy": tone([480, 620], 0.5, 0.5, 2),
    "American ringing": tone([440, 480], 2),
    "American dial": tone([350, 440], 1),
    "European congestion": tone([425], 0.2, 0.2, 4),
    "British ringing": tone([400, 450], 0.4, 0.2, 2),
    "Australian ringing": tone([400, 425, 450], 0.4, 0.2, 2),
    "Japanese ringing": tone([400, 384, 416], 1, levels=(0.15, 0.07, 0.07)),
    "special information": np.concatenate(
        [tone([913.8], 0.274), tone([1370.6], 0.274), tone([1776.7], 0.38)]
    ),
    "fax calling": tone([1100], 0.5),
    "fax answering": np.concatenate([sign * tone([2100], 0.45) for sign in (1, -1, 1)]),
    "off hook": tone([1400, 2060, 2450, 2600], 0.1, 0.1, 4),
    "clipped": np.clip(4 * tone([600], 0.3), -0.3, 0.3),
    "chime": tone([880], 0.5) * np.exp(-np.arange(4000) / 1000),
}


@pytest.mark.parametrize("model", ["neural", "classic"])
@pytest.mark.parametrize("name", TONES)
def test_no_tone_is_a_word_or_starts_speech(name, model):
    for gain, hiss in ((0.03, 3e-4), (0.3, 3e-3), (1.5, 3e-4)):
        found = events(on_a_line(gain * TONES[name], hiss=hiss), model=model)
        assert [(event.type, event.status) for event in found if event.type == "final"] == [
            ("final", "no-input")
        ]
        assert len(found) == 1


@pytest.mark.parametrize("name", ["beep", "American busy", "British ringing", "special information"])
@pytest.mark.parametrize("codec", ["pcmu", "g722", "opus"])
def test_digits_beside_a_tone_are_accepted(name, codec):
    samples = round_trip(on_a_line(TONES[name], SPEECH[2000:-1600], TONES[name]), codec)
    assert values(samples) == values(SPEECH) != [None]


@pytest.mark.parametrize("level", [0.03, 0.1, 0.4])
@pytest.mark.parametrize("hertz", [[440], [1000], [480, 620]], ids=str)
def test_a_tone_over_a_digit_does_not_delete_it(hertz, level):
    (clean,) = clearline.transcribe(SPEECH).finals
    for word in clean.words[1:6:2]:
        start, samples = round(8000 * word.start) - 400, SPEECH / 4
        over = tone(hertz, word.end - word.start + 0.1, levels=(level, level))
        samples[start : start + len(over)] += over
        assert values(on_a_line(samples)) in ([clean.value], [None])


@pytest.mark.parametrize(
    "way",
    [
        {"on": 0.04, "off": 0.04},
        {"on": 0.6, "off": 0.05},
        {"tuning": 1.015},
        {"tuning": 0.985},
        {"levels": (0.2, 0.08)},
        {"levels": (0.1, 0.16)},
        {"levels": (0.005, 0.005)},
    ],
    ids=str,
)
def test_every_key_counts_once(way):
    keys = "".join(key * 2 for key in KEYPAD)
    for delay in (0, 27, 54):
        samples = on_a_line(np.zeros(delay), dialled(keys, **way))
        assert "".join(key for key, _ in filtered(samples)[1]) == keys


@pytest.mark.parametrize("way", [{"on": 0.02}, {"tuning": 1.036}, {"levels": (0.2, 0.01)}], ids=str)
def test_what_is_outside_the_standard_is_no_key(way):
    assert filtered(on_a_line(dialled("159", **way)))[1] == []


@pytest.mark.parametrize("codec", ["pcma", "g722", "opus"])
def test_tones_in_a_recording_are_a_keyed_answer(codec):
    (final,) = clearline.transcribe(round_trip(on_a_line(dialled("4400#", 0.09), hiss=0.003), codec)).finals
    assert (final.value, final.mode, final.reason) == ("4400", "dtmf", "terminator")


def test_a_held_tone_does_not_run_the_timer_down():
    assert values(on_a_line(dialled("1", on=4), dialled("2#"))) == ["12"]


@pytest.mark.parametrize("size", [160, 240, 320])
@pytest.mark.parametrize("on", [0.05, 0.12])
def test_a_lost_packet_neither_doubles_nor_drops_a_key(on, size):
    samples, outcomes = on_a_line(dialled("1552#", on, 0.05)), []
    for start in range(3000, 3000 + round(4 * 8000 * (on + 0.05)), 130):
        lost = np.abs(np.arange(len(samples)) - start - size / 2 + 0.5) < size / 2
        outcomes += values(samples * ~lost, lost)
    assert set(outcomes) <= {"1552", None}
    assert (on, size) != (0.12, 160) or outcomes.count("1552") > len(outcomes) / 2


@pytest.mark.parametrize("late", [-0.1, 0.0, 0.1, 0.3])
def test_a_key_that_is_also_signalled_counts_once(late):
    samples, recognizer, at = on_a_line(dialled("1552#", 0.08, 0.12)), Recognizer(), 0
    for number, key in enumerate("1552#"):
        start = 3037 + round(8000 * (0.2 * number + late))
        recognizer.feed(samples[at:start])
        recognizer.press(key).until += 640
        at = start
    recognizer.feed(samples[at:])
    assert [event.value for event in advance([recognizer])[0] if isinstance(event, Final)] == ["1552"]


@pytest.mark.parametrize("seed", range(3))
def test_chunking_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    samples = on_a_line(
        TONES["British ringing"], SPEECH[:12_000], dialled("1552"), TONES["special information"]
    )
    lost = np.repeat(rng.random(len(samples)) < 0.04 * seed, 160)[: len(samples)]
    whole, whole_keys = filtered(samples * ~lost, lost)
    pieces, keys = filtered(samples * ~lost, lost, np.sort(rng.integers(len(samples), size=300)))
    assert keys == whole_keys and len(whole) == len(samples)
    np.testing.assert_allclose(pieces, whole, atol=1e-6)


def test_speech_passes_bit_for_bit_and_silence_is_soon_through():
    assert np.array_equal(filtered(SPEECH)[0], SPEECH)
    assert clearline.transcribe(SPEECH).text == SAMPLE_TEXT
    hiss = np.float32(np.random.default_rng(0).normal(0, 0.01, 8000))
    assert len(ToneFilter().push(Audio(hiss, np.zeros(8000, bool)))[0].samples) >= 8000 - 240


@pytest.mark.parametrize(
    "formants", [(300, 870), (270, 2290), (730, 1090), (530, 1840), (850, 1400)], ids=str
)
@pytest.mark.parametrize("vibrato", [0, 0.02])
def test_sung_vowels_are_left_alone(formants, vibrato):
    time = np.arange(4000) / 8000
    for pitch in 220 * 2 ** (np.arange(-6, 19) / 12):
        phase = 2 * np.pi * pitch * np.cumsum(1 + vibrato * np.sin(2 * np.pi * 5.5 * time)) / 8000
        hertz = np.arange(pitch, 3800, pitch)
        gains = np.prod([f**2 / np.abs(f**2 - hertz**2 + 90j * hertz) for f in (*formants, 2900)], 0) / hertz
        vowel = gains @ np.sin(np.outer(hertz / pitch, phase))
        samples = on_a_line(0.3 * vowel / np.abs(vowel).max())
        left, keys = filtered(samples)
        assert not keys and np.array_equal(left, samples), pitch


def test_children_do_not_set_them_off(shared):
    corpus = read_corpus([shared / "speech/train-sentences.jsonl"])[:150]
    for samples in (read_audio(utterance.path) for utterance in corpus):
        left, keys = filtered(samples)
        assert not keys and np.array_equal(left, samples)


@pytest.mark.parametrize("hertz", [3900, 3950, 3983])
def test_lines_at_the_top_of_the_band_are_placed_within_the_spectrum(hertz):
    """Kernels index the spectrum by a tone's frequency, unchecked."""
    for level in np.linspace(0.05, 0.5, 46):
        samples, tones = np.float32(tone((hertz, 4000), 0.3, levels=(0.2, level))), ToneFilter()
        tones.push(Audio(samples, np.zeros(len(samples), bool)))
        assert 3800 < tones._frames["hz"].max() <= 4000 and np.isfinite(tones._frames["power"]).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_busy_tone_on_a_lossy_line_is_no_answer(seed):
    t = np.arange(24_000) / 8000
    tone = 0.1 * (np.sin(2 * np.pi * 480 * t) + np.sin(2 * np.pi * 620 * t)) * (t % 0.5 < 0.25)
    samples, lost, _ = Channel(connection=seed, loss=0.25, burst=2).degrade(tone.astype(np.float32))
    assert not any(values(samples, lost))


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("hertz", [[425], [400], [480, 620]], ids=str)
def test_the_pieces_that_loss_leaves_of_a_tone_are_removed(hertz, marked):
    samples = on_a_line(tone(hertz, 0.5, 0.5, 2))
    # Only 40 ms at a time arrive, at the start of the first beat and all through the second.
    at = np.arange(len(samples)) - 3037
    lost = (at % 640 >= 320) & (((at >= 0) & (at < 1280)) | (at >= 8000))
    left, _ = filtered(samples * ~lost, lost & marked)
    assert np.abs(left).max() < 0.01
