"""Replays sessions whose outputs record_transcripts.py took from PyTorch 2.16."""

import doctest
from pathlib import Path

import pytest

import eagerly
from eagerly import nn, optim

TRANSCRIPTS = sorted(Path(__file__).with_name("transcripts").glob("*.txt"))


@pytest.fixture(autouse=True)
def default_settings():
    yield
    eagerly.set_printoptions(profile="default")
    eagerly.set_default_dtype(eagerly.float32)


@pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.stem)
def test_prints_what_pytorch_printed(path):
    names = {"eagerly": eagerly, "nn": nn, "optim": optim, "__name__": "transcript"}
    session = doctest.DocTestParser().get_doctest(path.read_text(), names, path.stem, str(path), 0)
    report = []
    results = doctest.DocTestRunner(verbose=False).run(session, out=report.append)
    assert results.attempted > 0
    assert results.failed == 0, "".join(report)


@pytest.mark.parametrize(
    ("options", "error"),
    [({"profile": "long"}, ValueError), ({"precision": -1}, ValueError), ({"edgeitems": 1.5}, TypeError)],
)
def test_bad_print_options_are_named_and_change_nothing(options, error):
    with pytest.raises(error, match=next(iter(options))):
        eagerly.set_printoptions(sci_mode=True, **options)
    assert repr(eagerly.tensor(0.5)) == "tensor(0.5000)"


def test_a_summary_reads_only_the_elements_that_it_shows():
    assert repr(eagerly.ones(1).expand(2**50)) == "tensor([1., 1., 1.,  ..., 1., 1., 1.])"
