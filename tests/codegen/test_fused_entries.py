"""Entries with hidden or unnamed results, and with one call for several gradients."""

import re
from pathlib import Path

import pytest
from eagerly.codegen.__main__ import generate
from eagerly.codegen.model import SpecError
from eagerly.codegen.parse import load_ops

import eagerly

SPECS = sorted((Path(__file__).parents[2] / "ops/specs").glob("*.yaml"))

ENTRY = """\
- op: whiten
  args: (Tensor input, int[] size, Tensor? weight, Tensor? bias)
  returns: (Tensor output, Tensor _mean, Tensor _rstd)
  doc: Whitens.
  composite: _layer_norm(input, size, weight, bias, 0.5, True)
  backward:
    input, weight, bias: _layer_norm_backward(grad, input, size, weight, None, _mean, output, 0.5, True)
"""


def loaded(folder, text):
    (folder / "extra.yaml").write_text(text)
    return load_ops([*SPECS, folder / "extra.yaml"])


def test_only_cpp_sees_hidden_results_and_one_rule_saves_what_it_names(tmp_path):
    files = generate(loaded(tmp_path, ENTRY))
    assert "std::array<Tensor, 3> whiten(" in files["include/eagerly/ops/families/extra.h"]
    assert re.search(r"def whiten\([^:]*:[^\n]*\) -> Tensor:", files["package/_ops.pyi"])
    assert ".visible_results = 1," in files["ops/extra_ops.cpp"]
    ((params, reads),) = re.findall(r"\.params = (0x\w+), \.reads = (0x\w+)", files["ops/extra_ops.cpp"])
    assert (int(params, 16), int(reads, 16)) == (0b1101, 0b011 << 16 | 0b0111)


def test_unnamed_results_are_a_plain_tuple(tmp_path):
    entry = ENTRY.partition("  backward")[0].replace("output, Tensor _mean, Tensor _rstd", ", Tensor, Tensor")
    stubs = generate(loaded(tmp_path, entry))["package/_ops.pyi"]
    assert re.search(r"def whiten\([^\n]*\) -> tuple\[Tensor, Tensor, Tensor\]:", stubs)
    assert type(eagerly.native_layer_norm(eagerly.ones(2), (2,), None, None, 0.5)) is tuple


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Tensor _rstd", "Tensor rstd", "hidden ones .* last"),
        ("input, weight, bias:", "weight, input, bias:", "in the order of the arguments"),
        ("input, weight, bias:", "input, weight:", "must give 2 results, but gives 3 results"),
        ("(grad, input", "(grad__mean, input", "names 'grad__mean'"),
        ("(grad, input", "(grad, weight", "an optional Tensor as Tensor input"),
    ],
)
def test_a_bad_entry_says_why(old, new, cause, tmp_path):
    with pytest.raises(SpecError, match=cause):
        loaded(tmp_path, ENTRY.replace(old, new))
