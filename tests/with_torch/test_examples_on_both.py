"""Each example runs on Eagerly and on PyTorch, with nothing changed but the name in its imports."""

import gzip
import re
import runpy
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers

from tools.nightly.cases import CASES
from tools.nightly.reference import write_random_checkpoint

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(params=["eagerly", "torch"])
def folder(request, tmp_path, monkeypatch):
    """A copy of the examples that imports that framework."""
    for path in EXAMPLES.rglob("*.py"):
        copy = tmp_path / "examples" / path.relative_to(EXAMPLES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(re.sub(r"^(import|from) eagerly\b", rf"\1 {request.param}", path.read_text(), flags=re.M))
    monkeypatch.syspath_prepend(tmp_path / "examples")
    yield tmp_path / "examples"
    for name in [name for name in sys.modules if name.split(".")[0] == "models"]:
        del sys.modules[name]


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """Runs an example as a script, and returns what it printed."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(folder / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def tiny_gpt2(tmp_path_factory):
    """A folder with a model whose token N is the word wN."""
    folder, case = tmp_path_factory.mktemp("gpt2"), CASES["gpt2"]
    write_random_checkpoint(case, case.tiny, folder)
    words = tokenizers.models.WordLevel({f"w{n}": n for n in range(case.tiny["vocab_size"])}, unk_token="w1")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_generate_continues_a_text_as_transformers_does(run, tiny_gpt2):
    model = transformers.GPT2LMHeadModel.from_pretrained(tiny_gpt2)
    expected = " ".join(f"w{n}" for n in model.generate(torch.tensor([[5, 6, 7]]), max_new_tokens=12)[0]) + "\n"
    arguments = "generate.py", "w5 w6 w7", "--model", tiny_gpt2, "--tokens", 12
    assert run(*arguments, "--temperature", 0) == expected
    assert run(*arguments, "--top-k", 1) == expected
    assert run(*arguments, "--seed", 1) == run(*arguments, "--seed", 1) != expected


def test_generate_explains_what_it_cannot_do(run, tiny_gpt2, tmp_path, capsys):
    with pytest.raises(SystemExit, match=r"no file .*absent/config\.json"):
        run("generate.py", "--model", tmp_path / "absent")
    with pytest.raises(SystemExit):
        run("generate.py", "w5", "--model", tiny_gpt2, "--tokens", 64)
    assert "exceed the model's 64" in capsys.readouterr().err


def write_stripes(folder):
    """IDX files in which an image's class is the row of a bright stripe."""
    random = np.random.default_rng(0)
    for split, count in {"train": 120, "t10k": 20}.items():
        labels = np.arange(count, dtype=np.uint8) % 10
        images = random.integers(0, 60, (count, 28, 28), np.uint8)
        images[np.arange(count), 4 + 2 * labels] = 255
        for name, array in {"images-idx3": images, "labels-idx1": labels}.items():
            header = struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape)
            (folder / f"{split}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))


def test_fashion_mnist_learns_and_resumes_exactly(run, tmp_path):
    def epochs(*arguments):
        printed = run("fashion_mnist.py", "--data", tmp_path, "--batch-size", 8, *arguments)
        return re.findall(r"Epoch (\d): loss (\S+), held-out accuracy (\S+)%", printed)

    with pytest.raises(SystemExit, match="Install dataset-fashion-mnist"):
        epochs()
    write_stripes(tmp_path)
    whole = epochs("--epochs", 3)
    assert [number for number, _, _ in whole] == ["1", "2", "3"]
    assert float(whole[-1][2]) >= 90
    checkpoint = "--checkpoint", tmp_path / "net.pt"
    assert epochs("--epochs", 1, *checkpoint) + epochs("--epochs", 3, *checkpoint) == whole


def test_pinn_lowers_its_loss_and_draws_a_plot(run, tmp_path):
    printed = run("pinn.py", "--adam-steps", 20, "--lbfgs-steps", 20, "--plot", tmp_path / "plot.png")
    after_adam, after_lbfgs = map(float, re.findall(r"Loss after \w+: (\S+)", printed))
    assert after_lbfgs < after_adam
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_exact_solution_has_no_physics_loss(folder):
    example = runpy.run_path(str(folder / "pinn.py"))
    lib = example["torch"]
    t = lib.linspace(0, 1, 20, dtype=lib.float64)[:, None].requires_grad_()
    assert example["physics_loss"](example["exact"], t).item() < 1e-20
    # For u = t^2, the residual is 2 + 2 * 2 * 2t + 15^2 t^2, and the loss divides it by 15.
    times = np.linspace(0, 1, 20)
    expected = np.mean(((2 + 8 * times + 225 * times**2) / 15) ** 2)
    assert example["physics_loss"](lib.square, t).item() == pytest.approx(expected)
