"""Trains a classifier on scikit-learn's handwritten digits, then times small ops beside NumPy's.

Needs eagerly and scikit-learn. Exits with status 1 if fewer than 95% of the held-out images are classified correctly.
"""

from __future__ import annotations

import argparse
import sys
import time
import timeit

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Column, Table
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import eagerly
from eagerly import Tensor, nn, optim

BATCH_SIZE = 32
REQUIRED_ACCURACY = 0.95

# Each call as Eagerly and NumPy spell it.
CALLS = [
    ("a + b", "a + b"),
    ("a * 2.0", "a * 2.0"),
    ("a.exp()", "np.exp(a)"),
    ("a.sum(dim=1)", "a.sum(axis=1)"),
    ("a @ b", "a @ b"),
    ("a[1:3]", "a[1:3]"),
    ("eagerly.cat([a, b])", "np.concatenate([a, b])"),
]


def load_data() -> list[Tensor]:
    """The training images, the held-out images, and the labels of each."""
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels / 16).astype(np.float32)
    parts = train_test_split(images, labels.astype(np.int64), test_size=0.2, stratify=labels, random_state=0)
    return [eagerly.from_numpy(part) for part in parts]


def make_model() -> tuple[nn.Module, optim.Optimizer]:
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    return model, optim.Adam(model.parameters(), lr=5e-3)


def train_step(model: nn.Module, optimizer: optim.Optimizer, images: Tensor, labels: Tensor) -> float:
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return float(loss.item())


def train(images: Tensor, labels: Tensor, epochs: int, console: Console) -> nn.Module:
    model, optimizer = make_model()
    steps, seconds = 0, 0.0
    columns = TextColumn("Epoch"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console) as progress:
        task = progress.add_task("", total=epochs)
        for _ in range(epochs):
            start = time.perf_counter()
            batches = eagerly.randperm(len(images)).split(BATCH_SIZE)
            losses = [train_step(model, optimizer, images[batch], labels[batch]) for batch in batches]
            seconds += time.perf_counter() - start
            steps += len(losses)
            progress.update(task, advance=1, description=f"loss {sum(losses) / len(losses):.4f}")
    console.print(f"Took {steps} steps on {len(images)} images in {seconds:.2f} s")
    return model


def count_correct(model: nn.Module, images: Tensor, labels: Tensor) -> int:
    with eagerly.no_grad():
        return int((model(images).argmax(dim=1) == labels).sum())


def cost_table() -> Table:
    a, b = np.random.default_rng(0).random((2, 4, 4), dtype=np.float32)
    our_names = {"eagerly": eagerly, "a": eagerly.tensor(a), "b": eagerly.tensor(b)}
    numpy_names = {"np": np, "a": a, "b": b}
    figures = (Column(header, justify="right") for header in ("Eagerly", "NumPy", "Speed-up"))
    table = Table("Call", *figures, title="Cost per op on 4x4 float32")
    for ours, theirs in CALLS:
        timers = timeit.Timer(ours, globals=our_names), timeit.Timer(theirs, globals=numpy_names)
        turns = [[timer.timeit(2000) / 2000 * 1e9 for timer in timers] for _ in range(7)]
        our_cost, numpy_cost = map(min, zip(*turns, strict=True))
        table.add_row(ours, f"{our_cost:.0f} ns", f"{numpy_cost:.0f} ns", f"{numpy_cost / our_cost:.1f}x")
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=40, help="passes over the training images (default: 40)")
    parser.add_argument("--seed", type=int, default=0, help="for the first weights and the batches (default: 0)")
    options = parser.parse_args()
    if options.epochs < 0:
        parser.error(f"--epochs must not be negative, got {options.epochs}")

    console = Console(highlight=False, markup=False)
    eagerly.manual_seed(options.seed)
    train_images, test_images, train_labels, test_labels = load_data()
    model = train(train_images, train_labels, options.epochs, console)
    correct = count_correct(model, test_images, test_labels)
    accuracy = correct / len(test_labels)
    console.print(f"Held-out accuracy: {accuracy:.1%} ({correct} of {len(test_labels)} images)\n")
    console.print(cost_table())
    if accuracy < REQUIRED_ACCURACY:
        print(f"The accuracy is below the required {REQUIRED_ACCURACY:.0%}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
