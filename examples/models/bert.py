"""BERT, with the two heads of its pre-training: masked words, and whether one sentence follows the other."""

# mypy: no-warn-return-any
from __future__ import annotations

from typing import ClassVar

import eagerly as torch
import eagerly.nn.functional as F
from eagerly import Tensor, nn

from .attention import Attention, padding_mask
from .pretrained import Config, Pretrained, require


class Layer(nn.Module):
    """An encoder layer with a norm after each branch."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, heads = config["hidden_size"], config["num_attention_heads"]
        self.attention = Attention(width, heads, width // heads, config["attention_probs_dropout_prob"])
        self.attention_norm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.up = nn.Linear(width, config["intermediate_size"])
        self.down = nn.Linear(config["intermediate_size"], width)
        self.mlp_norm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.dropout = nn.Dropout(config["hidden_dropout_prob"])

    def mlp(self, x: Tensor) -> Tensor:
        return self.dropout(self.down(F.gelu(self.up(x))))

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        x = self.attention_norm(x + self.dropout(self.attention(x, mask)))
        return self.mlp_norm(x + self.mlp(x))


class Bert(Pretrained):
    renames: ClassVar = {
        r"gamma$": "weight",
        r"beta$": "bias",
        r"^bert\.embeddings\.(\w+)_embeddings": r"\1s",
        r"^bert\.embeddings\.LayerNorm": "norm",
        r"^bert\.encoder\.layer": "layers",
        r"attention\.self": "attention",
        r"attention\.output\.dense": "attention.output",
        r"attention\.output\.LayerNorm": "attention_norm",
        r"intermediate\.dense": "up",
        r"output\.dense": "down",
        r"output\.LayerNorm": "mlp_norm",
        r"^bert\.pooler\.dense": "sentence_head.0",
        r"^cls\.seq_relationship": "sentence_head.2",
        r"^cls\.predictions\.transform\.dense": "word_head.0",
        r"^cls\.predictions\.transform\.LayerNorm": "word_head.2",
        r"^cls\.predictions\.bias": "word_bias",
    }
    unused = r"\.position_ids$"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require(config, hidden_act="gelu", position_embedding_type="absolute", is_decoder=False)
        width, eps = config["hidden_size"], config["layer_norm_eps"]
        self.words = nn.Embedding(config["vocab_size"], width, config.get("pad_token_id"))
        self.token_types = nn.Embedding(config["type_vocab_size"], width)
        self.positions = nn.Embedding(config["max_position_embeddings"], width)
        self.norm = nn.LayerNorm(width, eps)
        self.dropout = nn.Dropout(config["hidden_dropout_prob"])
        self.layers = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))
        self.word_head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width, eps))
        self.word_bias = nn.Parameter(torch.zeros(config["vocab_size"]))
        self.sentence_head = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 2))

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, token_type_ids: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The logits of each position's word, and of whether the second sentence follows the first (0) or not (1)."""
        types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        positions = torch.arange(input_ids.size(1), device=input_ids.device)
        x = self.dropout(self.norm(self.words(input_ids) + self.token_types(types) + self.positions(positions)))
        mask = padding_mask(attention_mask)
        for layer in self.layers:
            x = layer(x, mask)
        return F.linear(self.word_head(x), self.words.weight, self.word_bias), self.sentence_head(x[:, 0])
