"""ResNet with bottleneck blocks, which stride in their 3x3 convolution."""

# mypy: no-warn-return-any
from __future__ import annotations

from typing import ClassVar

import eagerly.nn.functional as F
from eagerly import Tensor, nn

from .pretrained import Config, Pretrained, count_labels, require


class NormedConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, relu: bool = True) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
        self.normalization = nn.BatchNorm2d(outputs)
        self.activation = nn.ReLU(inplace=True) if relu else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.normalization(self.convolution(x)))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        inner = outputs // 4
        self.branch = nn.Sequential(
            NormedConv(inputs, inner, 1), NormedConv(inner, inner, 3, stride), NormedConv(inner, outputs, 1, relu=False)
        )
        same_shape = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same_shape else NormedConv(inputs, outputs, 1, stride, relu=False)
        self.activation = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.branch(x) + self.shortcut(x))


class ResNet(Pretrained):
    renames: ClassVar = {
        r"^resnet\.embedder\.embedder": "stem",
        r"^resnet\.encoder\.(stages\.\d+)\.layers": r"\1",
        r"\.layer\.": ".branch.",
        r"^classifier\.1": "classifier",
    }

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require(config, layer_type="bottleneck", hidden_act="relu")
        require(config, downsample_in_first_stage=False, downsample_in_bottleneck=False)
        width = config["embedding_size"]
        self.stem = NormedConv(config["num_channels"], width, 7, stride=2)
        self.pool = nn.MaxPool2d(3, stride=2, padding=1)
        self.stages = nn.Sequential()
        for outputs, depth in zip(config["hidden_sizes"], config["depths"], strict=True):
            first = Bottleneck(width, outputs, stride=2 if len(self.stages) else 1)
            self.stages.append(nn.Sequential(first, *(Bottleneck(outputs, outputs) for _ in range(depth - 1))))
            width = outputs
        self.classifier = nn.Linear(width, count_labels(config))

    def forward(self, pixel_values: Tensor) -> Tensor:
        """The logits of each image's class."""
        features = self.stages(self.pool(self.stem(pixel_values)))
        return self.classifier(F.adaptive_avg_pool2d(features, 1).flatten(1))
