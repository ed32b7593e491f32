"""`eagerly run`, with and without `--as-torch`."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import eagerly

RUN = ("-m", "eagerly", "run")


@pytest.fixture
def python(tmp_path):
    """Runs Python with a script, where another `torch` and the user's `sitecustomize` are installed."""
    site = tmp_path / "site"
    for name, text in {
        "torch/__init__.py": "is_other = True",
        "torch/onnx.py": "",
        "torch-1.0.dist-info/METADATA": "Name: torch\nVersion: 1.0",
        "sitecustomize.py": "is_users = True",
        "library.py": "from torch.nn import functional",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    (tmp_path / "folder").mkdir()
    path = os.pathsep.join([str(site), str(Path(eagerly.__file__).absolute().parents[1])])

    def run(source, *before, after=()):
        (tmp_path / "folder/script.py").write_text(textwrap.dedent(source))
        command = [sys.executable, *before, "folder/script.py", *after]
        environment = {**os.environ, "PYTHONPATH": path}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    ("ending", "status"), [("sys.exit(7)", 7), ("1 / 0", 1), ("os.kill(os.getpid(), 15)", -signal.SIGTERM)]
)
def test_a_script_runs_as_under_python(python, ending, status):
    source = f"import os, sys, torch\nprint(sys.argv, sys.path, __name__, __debug__, torch.is_other)\n{ending}"
    arguments = ["--as-torch", "-h", "--", "a b"]
    expected = python(source, "-uO", after=arguments)
    assert expected[0] == status and "'a b'" in expected[1]
    assert python(source, "-uO", *RUN, after=arguments) == expected


@pytest.mark.parametrize(("arguments", "message"), [([], "needs a script"), (["absent.py"], "no script 'absent.py'")])
def test_a_missing_script_is_refused(capsys, arguments, message):
    from eagerly.cli import main

    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_torch_and_its_submodules_are_eagerlys_own(python):
    source = """
        import importlib.metadata, importlib.util, pickle, sys, types
        assert importlib.util.find_spec("torch") and "eagerly" not in sys.modules
        import torch.nn.functional as F
        import eagerly, library, sitecustomize, torch, torch.fft, torch.backends.cudnn as cudnn
        from torch.utils.data.dataloader import DataLoader
        from torch.autograd.gradcheck import gradcheck

        assert torch is eagerly and F is library.functional is eagerly.nn.functional and sitecustomize.is_users
        assert DataLoader is eagerly.utils.data.DataLoader and cudnn is eagerly.backends.cudnn
        assert F.__spec__.name == "eagerly.nn.functional"
        assert torch.autograd.gradcheck is gradcheck and type(torch.autograd) is types.ModuleType
        assert pickle.loads(b"ctorch.nn.modules.linear\\nLinear\\n.") is eagerly.nn.Linear
        for name, module in list(sys.modules.items()):
            if name.startswith("torch.") and name != "torch.fft":
                assert module is sys.modules[name.replace("torch", "eagerly", 1)], name
        assert "__getattr__" not in vars(torch)

        assert importlib.metadata.version("torch") == str(torch.__version__) and torch.__version__ >= "2.4"
        assert importlib.util.find_spec("torch.optim.sgd").submodule_search_locations is None
        assert importlib.util.find_spec("torch.onnx") is None and not hasattr(torch, "onnx")
        try:
            import torch.onnx
        except ModuleNotFoundError as error:
            print(error.name, error)
        """
    status, output, errors = python(source, *RUN, "--as-torch")
    assert (status, errors) == (0, "")
    assert output.startswith("torch.onnx No module named 'torch.onnx'. Eagerly stands in for PyTorch")


@pytest.mark.parametrize(
    ("statement", "kind", "name"),
    [
        ("torch.absent", "AttributeError", "torch.absent"),
        ("from torch.nn import Absent", "ImportError", "torch.nn.Absent"),
        ("torch.ones(1).absent()", "AttributeError", "torch.Tensor.absent"),
    ],
)
def test_a_missing_name_is_said_plainly(python, statement, kind, name):
    status, _, errors = python(f"import torch\n{statement}", *RUN, "--as-torch")
    *_, error, explanation = errors.splitlines()
    assert status == 1 and error.startswith(kind)
    assert explanation.startswith("Eagerly stands in") and explanation.endswith(f"has no {name}.")


def test_child_processes_get_eagerly_too(python):
    source = """
        import subprocess, sys
        import torch

        class Samples(torch.utils.data.Dataset):
            def __init__(self, context):
                self.rows, self.count = torch.ones(1, 300_000), context.Value("i")
            def __getitem__(self, index):
                self.count.value += 1
                return torch.__name__, self.rows[index].sum()
            def __len__(self):
                return 1

        def greet(index, word):
            print(word, index, torch.__name__, flush=True)

        if __name__ == "__main__":
            for method in ("fork", "spawn", "forkserver"):
                samples = Samples(torch.multiprocessing.get_context(method))
                ((name, total),) = torch.utils.data.DataLoader(
                    samples, None, num_workers=1, multiprocessing_context=method
                )
                print(name, int(total), samples.count.value, flush=True)
            torch.multiprocessing.spawn(greet, ("hello",))
            subprocess.run([sys.executable, "-c", "import torch; print(torch.__name__)"], cwd="/")
        """
    assert python(source, *RUN, "--as-torch") == (0, "eagerly 300000 1\n" * 3 + "hello 0 eagerly\neagerly\n", "")


def test_as_torch_refuses_an_interpreter_that_would_give_the_other_torch(monkeypatch, capsys):
    from types import SimpleNamespace

    from eagerly import cli

    monkeypatch.setattr(cli, "sys", SimpleNamespace(**{**vars(sys), "flags": SimpleNamespace(ignore_environment=1)}))
    assert cli.main(["run", "--as-torch", __file__]) == 2
    assert "-E and -I" in capsys.readouterr().err
