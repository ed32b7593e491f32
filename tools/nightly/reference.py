"""Runs a model of `transformers` on PyTorch."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers

from . import relu_sides
from .cases import Case, Config
from .procedure import NEW_TOKENS, Job, Procedure, Run

transformers.logging.disable_progress_bar()


def versions() -> dict[str, str]:
    return {"PyTorch": torch.__version__, "transformers": transformers.__version__}


def write_random_checkpoint(case: Case, settings: Config, folder: Path) -> None:
    torch.manual_seed(0)
    model = getattr(transformers, case.reference)(transformers.AutoConfig.for_model(case.name, **settings))
    # Biases start at 0 and scales at 1, where leaving one out would change nothing.
    for tensor in model.state_dict().values():
        if tensor.dim() == 1:
            tensor += 0.1 * torch.randn_like(tensor)
    model.save_pretrained(folder)


def build(job: Job, dtype: Any) -> Any:
    model, findings = getattr(transformers, job.case.reference).from_pretrained(
        job.folder, dtype=dtype, output_loading_info=True, **job.settings
    )
    if any(findings.values()):
        raise RuntimeError(f"the checkpoint does not fit {job.case.reference}: {findings}")
    return model


def logits(output: Any) -> list[Any]:
    return [value for name, value in output.items() if name.endswith("logits")]


def measure(job: Job, folder: Path) -> Run:
    run = Run(folder)
    model = build(job, torch.float32)
    procedure = Procedure(torch, model, logits, job, run)
    procedure.evaluate()
    if job.prompt:
        model.generation_config = transformers.GenerationConfig(max_new_tokens=NEW_TOKENS)  # greedy, with no end token
        with run.timing("generation"):
            run.tokens = model.generate(torch.tensor([job.prompt]))[0, len(job.prompt) :].tolist()
    with relu_sides.adopting(torch, model, job.relu_sides):
        procedure.differentiate()
    procedure.train()
    return run


def measure_in_float64(job: Job, with_steps: bool, folder: Path) -> Run:
    run = Run(folder)
    procedure = Procedure(torch, build(job, torch.float64), logits, job, run)
    # `transformers` computes some norms in float32 whatever the model's dtype, which would round the yardstick.
    with mock.patch("torch.float32", torch.float64), mock.patch("torch.Tensor.float", torch.Tensor.double):
        procedure.evaluate()
        with relu_sides.adopting(torch, procedure.model, job.relu_sides):
            procedure.differentiate()
        if with_steps:
            procedure.train()
    return run
