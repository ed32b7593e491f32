"""Packages that load at first use, and small names that programs probe."""

import importlib
import pkgutil
from pathlib import Path

import pytest

import eagerly
from eagerly.nn.attention import SDPBackend, sdpa_kernel

ROOT = Path(eagerly.__file__).parent
PUBLIC_FILES = sorted({*ROOT.glob("*/_public.py"), *ROOT.glob("*/*/_public.py")})
DEFERRED = [".".join(path.parent.relative_to(ROOT).parts) for path in PUBLIC_FILES]


def test_a_loaded_package_has_every_public_submodule(run_python):
    """Once loaded it has no `__getattr__`, so a submodule that `_public` leaves out would depend on what came first."""
    packages = {name: importlib.import_module(f"eagerly.{name}") for name in DEFERRED}
    files = {name: [file.name for file in pkgutil.iter_modules(package.__path__)] for name, package in packages.items()}
    missing = run_python(
        f"""
        import operator
        for name, files in {files}.items():
            listed = dir(operator.attrgetter(name)(eagerly))
            print(*(f"{{name}}.{{file}}" for file in files if file[0] != "_" and file not in listed))
        """
    )
    assert {"nn", "optim"} <= set(files)
    assert missing.split() == []


def test_a_submodule_can_be_the_first_name_that_is_read(run_python):
    source = "print(eagerly.optim.lr_scheduler.__name__, eagerly.optim.Adam.__name__, eagerly.nn.init.__name__)"
    assert run_python(source) == "eagerly.optim.lr_scheduler Adam eagerly.nn.init"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["mps", "xpu"])
def test_a_well_known_device_says_that_it_is_absent(name):
    module = getattr(eagerly, name)
    assert (module.is_available(), module.device_count()) == (False, 0)


def test_a_choice_of_attention_kernels_reads_back():
    cuda = eagerly.backends.cuda
    with sdpa_kernel([SDPBackend.MATH, SDPBackend.CUDNN_ATTENTION]):
        within = [cuda.math_sdp_enabled(), cuda.cudnn_sdp_enabled(), cuda.flash_sdp_enabled()]
    assert [*within, cuda.flash_sdp_enabled()] == [True, True, False, True]
    with pytest.raises(AssertionError, match="SDPBackend"):
        sdpa_kernel("math")


def test_a_traceable_assertion_raises_its_message():
    eagerly._assert(eagerly.ones(()), "unused")
    with pytest.raises(AssertionError, match="too small"):
        eagerly._assert(False, "too small")
