"""`autograd.graph.to_dot` and `render`, as Graphviz reads them."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

import eagerly
from eagerly.autograd.graph import render, to_dot


def arrows(source):
    """Each edge as the labels of its ends, and its own."""
    graph = json.loads(
        subprocess.run(["dot", "-Tjson0"], input=source.encode(), capture_output=True, check=True).stdout
    )
    labels = [node["label"] for node in graph["objects"]]
    return sorted((labels[edge["tail"]], labels[edge["head"]], edge.get("label", "")) for edge in graph["edges"])


def test_each_node_appears_once_with_an_arrow_for_each_use():
    w, unnamed = eagerly.ones(2, 3, requires_grad=True), eagerly.ones(3, dtype=eagerly.float64, requires_grad=True)
    square = w * w
    y = square + unnamed
    source = to_dot({"both": [y, square], "constant": eagerly.ones(1)}, [("w", w), ("tied", w), ("y", y)])
    leaf, mul, add = r"w\ntied\n(2, 3) float32", square.grad_fn.name(), y.grad_fn.name()
    cast = y.grad_fn.next_functions[0][0].name()  # an op of its own, or the product itself
    expected = [(leaf, mul), (leaf, mul), (cast, add), ("(3,) float64", add), (add, r"y\n(2, 3) float64")]
    expected += [(mul, "(2, 3) float32")] + [(mul, cast)] * (cast != mul)
    assert arrows(source) == sorted((*pair, "") for pair in expected)
    assert source.count("lightblue") == 2


def test_an_arrow_says_which_result_of_a_custom_function_it_carries():
    class Twice(eagerly.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.variable = "not a leaf"
            return x + 1, x + 2

    x = eagerly.ones(1, requires_grad=True)
    assert arrows(to_dot(Twice.apply(x)[1], {"x": x})) == [
        ("TwiceBackward", "(1,) float32", "1"),
        (r"x\n(1,) float32", "TwiceBackward", ""),
    ]


def test_a_long_graph_needs_no_recursion():
    y = eagerly.ones(1, requires_grad=True)  # which is freed
    for _ in range(5000):
        y = y.sin()
    assert to_dot(y).count(" -> ") == 5001


def test_names_are_drawn_as_they_are(tmp_path):
    names = ['a"]; b -> c [x="', "\\N \\", "<b>&amp;{|}", "größe", "two\nlines\0"]
    x = eagerly.ones(1, requires_grad=True)
    render(x.exp(), tmp_path / "graph.svg", dict.fromkeys(names, x))
    texts = {text.text for text in ElementTree.parse(tmp_path / "graph.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert texts >= {*names[:-1], r"two\nlines\x00"}


def test_the_ending_chooses_the_format_and_only_pictures_need_dot(tmp_path, monkeypatch):
    y = eagerly.ones(1, requires_grad=True).exp()
    render(y, tmp_path / "graph.png")
    monkeypatch.setenv("PATH", str(tmp_path))
    render(y, tmp_path / "graph.dot")
    assert (tmp_path / "graph.dot").read_text() == to_dot(y)
    with pytest.raises(RuntimeError, match="install Graphviz"):
        render(y, tmp_path / "graph.png")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"must end in \.dot"):
        render(y, tmp_path / "graph.txt")


def test_bad_arguments_are_named():
    x = eagerly.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="no tensor that requires grad"):
        to_dot(x.detach())
    with pytest.raises(TypeError, match="named_parameters"):
        to_dot(x.exp(), [x])
