"""A Parakeet checkpoint of the real kind, with two narrow layers of random weights."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    ParakeetCTCConfig,
    ParakeetFeatureExtractor,
    ParakeetForCTC,
    PreTrainedTokenizerFast,
)

PIECES = ["<unk>", "▁", "a", "b", "c", "▁a", "▁b", "ab", "▁ab", "d", "e", "<pad>"]
ENCODER = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "subsampling_conv_channels": 8,
}


def save_checkpoint(folder):
    torch.manual_seed(0)
    config = ParakeetCTCConfig(
        vocab_size=len(PIECES), encoder_config=ENCODER, pad_token_id=len(PIECES) - 1
    )
    model = ParakeetForCTC(config).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "norm" not in name:
                weight.normal_(0, weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1)
        for name, statistic in model.named_buffers():
            if "running" in name:
                statistic.uniform_(0.5, 1.5)
    merges = [("▁", "a"), ("▁", "b"), ("▁a", "b")]
    pieces = Tokenizer(models.BPE({piece: at for at, piece in enumerate(PIECES)}, merges))
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces, unk_token="<unk>", pad_token="<pad>"
    )
    for part in (model, tokenizer, ParakeetFeatureExtractor()):
        part.save_pretrained(folder)
    return folder
