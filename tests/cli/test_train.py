def test_a_neural_setting_is_not_ignored_for_want_of_the_model_flag(clearline, tmp_path):
    status, _, error = clearline("train", tmp_path, "--out", tmp_path / "out", "--start-from", "mine")
    assert status == 2 and "--start-from needs --model neural" in error


def test_a_classic_setting_is_not_ignored_by_the_neural_model(clearline, tmp_path):
    status, _, error = clearline(
        "train", tmp_path, "--out", tmp_path / "o", "--model", "neural", "--states", 5
    )
    assert status == 2 and "--states needs --model classic" in error
