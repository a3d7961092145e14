import json
import string

import pytest


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a Parakeet with random weights. It hears nonsense, but the same each time."""
    transformers = pytest.importorskip("transformers", reason="needs the large extra")
    import torch

    folder = tmp_path_factory.mktemp("tiny-parakeet")
    letters = string.ascii_lowercase
    pieces = ["<unk>", "▁", *letters, *(f"▁{letter}" for letter in letters), "<pad>"]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.ParakeetTokenizer(
        vocab=vocabulary, merges=[], unk_token="<unk>", pad_token="<pad>"
    ).save_pretrained(folder)
    extractor = {"feature_extractor_type": "ParakeetFeatureExtractor", "processor_class": "ParakeetProcessor"}
    (folder / "preprocessor_config.json").write_text(json.dumps(extractor))
    encoder = {
        "hidden_size": 256,  # the least that is run in 8 bits
        "intermediate_size": 256,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "subsampling_conv_channels": 8,
        "initializer_range": 0.1,
    }
    config = transformers.ParakeetCTCConfig(
        encoder_config=encoder, vocab_size=len(pieces), pad_token_id=len(pieces) - 1, initializer_range=0.1
    )
    torch.manual_seed(0)
    transformers.ParakeetForCTC(config).save_pretrained(folder)
    return str(folder)
