"""Rewrites the outputs in transcripts/*.txt with PyTorch's. To add a case, add its `>>>` line and run this file."""

import contextlib
import doctest
import io
import warnings
from pathlib import Path

import torch


def output_of(source, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(record=True):
        exec(compile(source, "<transcript>", "single"), names)
    lines = printed.getvalue().replace("torch.", "eagerly.").splitlines()
    return "".join((line or "<BLANKLINE>") + "\n" for line in lines)


def record(path):
    torch.set_printoptions(profile="default")
    names = {"eagerly": torch, "nn": torch.nn, "optim": torch.optim, "__name__": "transcript"}
    text = ""
    for piece in doctest.DocTestParser().parse(path.read_text()):
        if isinstance(piece, str):
            text += piece
        else:
            text += ">>> " + "\n... ".join(piece.source.splitlines()) + "\n" + output_of(piece.source, names)
    path.write_text(text)


if __name__ == "__main__":
    for transcript in sorted(Path(__file__).with_name("transcripts").glob("*.txt")):
        record(transcript)
