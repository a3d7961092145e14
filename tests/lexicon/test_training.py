import random

from clearline.lexicon.guessing import Guesser
from clearline_lab.lexicon.entries import read_entries
from clearline_lab.lexicon.train import error_rates, split, train_guesser

# A toy language with a silent letter, a letter of two phones, and one whose sound depends on the next.
SYLLABLES = {"ca": "K AA", "ci": "S IY", "sha": "SH AA", "xi": "K S IY", "ta": "T AA", "si": "S IY"}


def test_it_learns_a_spelling_system_from_a_dictionary_file(tmp_path):
    rng = random.Random(1)
    words = [rng.choices(list(SYLLABLES), k=rng.randint(2, 5)) for _ in range(1000)]
    lines = [f"{''.join(word)} {' '.join(SYLLABLES[part] for part in word)} # toy" for word in words]
    (tmp_path / "toy.dict").write_text("\n".join(lines))
    seen, held_out = split(read_entries(tmp_path / "toy.dict"))
    toy = {word: held_out[word] for word in map("".join, words) if word in held_out}
    assert len(toy) > 20
    assert error_rates(Guesser(train_guesser(seen)), toy)["word error"] == 0
