"""What is computed and timed, in one source for both frameworks."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Batch, Case, Config

STEPS = 5
NEW_TOKENS = 50


@dataclass(frozen=True)
class Job:
    case: Case
    folder: str  # the checkpoint
    settings: Config  # replace those of its config.json
    batch: Batch
    learning_rate: float
    prompt: list[int] | None
    relu_sides: Path | None  # see relu_sides.py


@dataclass
class Run:
    """A run's results. Tensors are files, `folder`/KIND/NAME.npy, since all of them would fill gigabytes."""

    folder: Path
    seconds: dict[str, float] = field(default_factory=dict)
    tokens: list[int] | None = None

    def keep(self, kind: str, name: str, tensor: Any) -> None:
        (self.folder / kind).mkdir(parents=True, exist_ok=True)
        np.save(self.folder / kind / f"{name}.npy", tensor.detach().numpy())

    def files(self, rename: Callable[[str], str] = str) -> dict[tuple[str, str], Path]:
        return {(path.parent.name, rename(path.stem)): path for path in sorted(self.folder.glob("*/*.npy"))}

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        """Keeps the best time under that name."""
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        self.seconds[what] = min(seconds, self.seconds.get(what, seconds))


class Procedure:
    """`logits` picks the tensors, one for each of the batch's labels, from what the model returns."""

    def __init__(self, lib: Any, model: Any, logits: Callable[[Any], Any], job: Job, run: Run) -> None:
        self.lib, self.model, self.logits, self.run = lib, model, logits, run
        self.learning_rate = job.learning_rate
        self.losses: list[Any] = []
        dtype = next(model.parameters()).dtype
        inputs = {name: lib.tensor(array) for name, array in job.batch.inputs.items()}
        self.inputs = {name: x.to(dtype) if x.is_floating_point() else x for name, x in inputs.items()}
        self.labels = [lib.tensor(array).flatten() for array in job.batch.labels]

    def forward(self) -> Any:
        return self.logits(self.model(**self.inputs))

    def loss(self, outputs: Any) -> Any:
        pairs = zip(outputs, self.labels, strict=True)
        return sum(self.lib.nn.functional.cross_entropy(logits.flatten(0, -2), labels) for logits, labels in pairs)

    def evaluate(self) -> None:
        self.model.eval()
        for _ in range(3):
            with self.lib.no_grad(), self.run.timing("forward"):
                outputs = self.forward()
        for index, output in enumerate(outputs):
            self.run.keep("outputs", f"evaluation {index}", output)

    def differentiate(self) -> None:
        self.model.train()
        outputs = self.forward()
        loss = self.loss(outputs)
        loss.backward()
        for index, output in enumerate(outputs):
            self.run.keep("outputs", f"training {index}", output)
        self.losses.append(loss.detach())
        for name, parameter in self.model.named_parameters():
            if parameter.grad is not None:  # the comparison notices one that is missing
                self.run.keep("gradients", name, parameter.grad)
        for name, buffer in self.model.named_buffers():
            if ".running_" in name:
                self.run.keep("statistics", name, buffer)

    def train(self) -> None:
        """Continues from `differentiate`, on the same batch, so that each step shows in the next loss."""
        optimizer = self.lib.optim.AdamW(self.model.parameters(), lr=self.learning_rate)
        for _ in range(STEPS):
            with self.run.timing("step"):
                optimizer.step()
                optimizer.zero_grad()
                loss = self.loss(self.forward())
                loss.backward()
            self.losses.append(loss.detach())
        self.run.keep("losses", "by step", self.lib.stack(self.losses))
