"""Trains a convolutional net on Fashion-MNIST. With --checkpoint, it saves each epoch and resumes where it stopped.

The images come from `apt-get install dataset-fashion-mnist`, or from a folder with the four .gz files.
"""

from __future__ import annotations

import argparse
import gzip
import struct
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import eagerly as torch
import eagerly.nn.functional as F
from eagerly import Tensor, nn, optim
from eagerly.utils.data import DataLoader, TensorDataset

MEAN, DEVIATION = 72.9, 90.0  # of the training images' pixels


def read_idx(path: Path) -> Tensor:
    """An IDX file holds 0, 0, 8 (for bytes), the number of dimensions, each one's size, and the values."""
    content = gzip.decompress(path.read_bytes())
    if content[:3] != b"\0\0\x08":
        raise ValueError(f"{path.name} is not an IDX file of bytes")
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    return torch.tensor(np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape))


def read_split(folder: Path, split: str) -> TensorDataset:
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz")
    return TensorDataset((images[:, None] - MEAN) / DEVIATION, labels.long())


def make_model() -> nn.Module:
    def stage(inputs: int, outputs: int) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))

    head = nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Dropout(0.25), nn.Linear(128, 10)
    return nn.Sequential(stage(1, 16), stage(16, 32), *head)


def train_epoch(model: nn.Module, batches: DataLoader[Any], optimizer: optim.Optimizer) -> float:
    """Returns the mean loss."""
    model.train()
    total = 0.0
    for images, labels in batches:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(batches)


def accuracy(model: nn.Module, images: TensorDataset) -> float:
    model.eval()
    batches: DataLoader[Any] = DataLoader(images, batch_size=500)
    with torch.no_grad():
        return sum(int((model(batch).argmax(dim=1) == labels).sum()) for batch, labels in batches) / len(images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"), help="default: %(default)s")
    add("--epochs", type=int, default=3, help="counting those in the checkpoint (default: %(default)s)")
    add("--batch-size", type=int, default=64, help="default: %(default)s")
    add("--workers", type=int, default=0, help="processes that assemble batches (default: none)")
    add("--checkpoint", type=Path, help="a file to resume from, if it exists, and to save to")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.epochs < 1 or options.batch_size < 1 or options.workers < 0:
        parser.error("--epochs and --batch-size must be positive, and --workers must not be negative")
    if options.checkpoint and not options.checkpoint.parent.is_dir():
        parser.error(f"there is no folder {options.checkpoint.parent} for the checkpoint")
    try:
        training, held_out = read_split(options.data, "train"), read_split(options.data, "t10k")
    except (OSError, EOFError, ValueError) as error:
        sys.exit(f"Cannot read {options.data}: {error}\nInstall dataset-fashion-mnist, or name a folder with --data.")

    torch.manual_seed(options.seed)
    model = make_model()
    optimizer = optim.AdamW(model.parameters(), lr=2e-3)
    scheduler = optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.5)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
    done = 0
    if options.checkpoint and options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        torch.set_rng_state(saved["random"])
        done = saved["epoch"]
        print(f"Resumed after epoch {done}")

    batches: DataLoader[Any] = DataLoader(training, options.batch_size, shuffle=True, num_workers=options.workers)
    for epoch in range(done + 1, options.epochs + 1):
        start = time.perf_counter()
        loss = train_epoch(model, batches, optimizer)
        scheduler.step()
        score = accuracy(model, held_out)
        print(f"Epoch {epoch}: loss {loss:.4f}, held-out accuracy {score:.1%} ({time.perf_counter() - start:.1f} s)")
        if options.checkpoint:
            states = {name: part.state_dict() for name, part in parts.items()}
            torch.save(states | {"epoch": epoch, "random": torch.get_rng_state()}, options.checkpoint)


if __name__ == "__main__":
    main()
