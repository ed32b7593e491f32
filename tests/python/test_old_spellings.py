"""`LongTensor` and its kin, `Tensor.type`, `Tensor.new`, and the questions that a program asks of a tensor."""

import pytest

import eagerly

CLASSES = {
    "Bool": "bool",
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16",
    "Int": "int32",
    "Long": "int64",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "Float": "float32",
    "Double": "float64",
}


@pytest.mark.parametrize("name", CLASSES)
def test_each_class_makes_and_recognises_its_dtype(name):
    cls, dtype = getattr(eagerly, f"{name}Tensor"), getattr(eagerly, CLASSES[name])
    x = cls([1, 0])
    assert (type(x), x.dtype, cls.dtype, x.tolist()) == (eagerly.Tensor, dtype, dtype, [1, 0])
    assert [other for other in CLASSES if isinstance(x, getattr(eagerly, f"{other}Tensor"))] == [name]
    assert not isinstance(x.to("meta"), cls) and not isinstance(1, cls)
    assert x.type() == f"torch.{name}Tensor"
    for spelling in (cls, dtype, x.type(), f"eagerly.{name}Tensor"):
        assert eagerly.ones(1).type(spelling).dtype is dtype
        assert x.type(spelling) is x


@pytest.mark.parametrize("make", [eagerly.LongTensor, eagerly.arange(2).new])
def test_the_old_constructors_tell_sizes_from_data(make):
    assert (make().shape, make(2, 3).shape, make(eagerly.Size([2, 3])).shape) == ((0,), (2, 3), (2, 3))
    assert (make((2, 3)).tolist(), make([1.5], device="cpu").tolist()) == ([2, 3], [1])
    source = eagerly.arange(2)
    assert make(source).data_ptr() == source.data_ptr()
    for argument in (eagerly.ones(2), 1.5, "ab"):
        with pytest.raises(TypeError):
            make(argument)
    with pytest.raises(RuntimeError, match="meta"):
        make([1], device="meta")


def test_type_converts_with_history_and_to_the_named_device():
    x = eagerly.ones(1, requires_grad=True)
    x.type(eagerly.DoubleTensor).sum().backward()
    assert x.grad.tolist() == [1] and eagerly.arange(1).type(eagerly.Tensor).dtype is eagerly.float32
    assert x.type(x.to("meta").type()).is_meta


@pytest.mark.parametrize(("spelling", "error"), [("Float", ValueError), (float, ValueError), (3, TypeError)])
def test_type_refuses_what_names_no_type(spelling, error):
    with pytest.raises(error):
        eagerly.ones(1).type(spelling)


def test_new_tensor_copies_with_the_models_dtype_and_device():
    model, source = eagerly.ones(1, dtype=eagerly.float64), eagerly.ones(2, requires_grad=True)
    copy = model.new_tensor(source)
    assert (copy.dtype, copy.requires_grad, copy.tolist()) == (eagerly.float64, False, [1, 1])
    assert model.new_tensor([1], dtype=eagerly.int8).dtype is eagerly.int8
    assert model.new_tensor([1], requires_grad=True).requires_grad and model.to("meta").new_tensor([1]).is_meta


def test_as_subclass_keeps_the_memory_and_the_history():
    class Tagged(eagerly.Tensor):
        pass

    x = eagerly.ones(2, requires_grad=True)
    tagged = x.as_subclass(Tagged)
    (tagged * 3).sum().backward()
    assert (type(tagged), tagged.data_ptr(), x.grad.tolist()) == (Tagged, x.data_ptr(), [3, 3])
    with pytest.raises(TypeError):
        x.as_subclass(list)


def test_a_tensor_says_what_and_where_it_is():
    x = eagerly.zeros(2, 3, dtype=eagerly.int16)
    assert (x.nbytes, x.itemsize, x.get_device(), x.layout) == (12, 2, -1, eagerly.strided)
    assert (x.is_cpu, x.is_meta, x.to("meta").is_cpu, x.to("meta").is_meta) == (True, False, False, True)
    assert not any((x.is_cuda, x.is_sparse, x.is_quantized, x.is_complex(), eagerly.is_complex(x), x.is_pinned()))
    assert (x.is_signed(), x.byte().is_signed(), x.bool().is_signed()) == (True, False, False)
    assert x.is_same_size(x.float()) and not x.is_same_size(x.T)
    assert eagerly.tensor([2]).is_nonzero() and not eagerly.is_nonzero(eagerly.tensor(0.0))
    assert eagerly.get_default_device() == x.device


def test_a_real_tensor_is_its_own_conjugate():
    x = eagerly.arange(6).view(2, 3)
    assert x.real is x and x.conj() is x and eagerly.resolve_conj(x) is x and x.isreal().all()
    assert x.H.tolist() == x[None].mH[0].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert eagerly.tensor(1).H.shape == eagerly.tensor(1).mH.shape == ()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: x.H, RuntimeError),
        (lambda x: x.mH, RuntimeError),
        (lambda x: x.imag, TypeError),
        (lambda x: x.is_nonzero(), RuntimeError),
        (lambda x: x.pin_memory(), RuntimeError),
        (lambda x: eagerly.tensor([1], pin_memory=True), RuntimeError),
        (lambda x: eagerly.is_complex([1]), TypeError),
        (round, TypeError),
    ],
)
def test_a_question_without_an_answer_raises(call, error):
    with pytest.raises(error):
        call(eagerly.ones(2))


def test_reversed_flips_and_the_old_division_is_true_division():
    x = eagerly.tensor([1, 4])
    assert (reversed(x).tolist(), reversed(x[0]).item()) == ([4, 1], 1)
    assert (x.__div__(2).tolist(), x.__rdiv__(2).tolist()) == ([0.5, 2], [2, 0.5])


def test_only_arithmetic_takes_two_numbers():
    assert (eagerly.add(2, 3).item(), eagerly.div(3, 2).item(), eagerly.pow(2, eagerly.tensor(3)).item()) == (5, 1.5, 8)
    for function in (eagerly.pow, eagerly.remainder, eagerly.bitwise_and):
        with pytest.raises(TypeError, match="Tensor"):
            function(2, 3)


def test_private_names_that_programs_reach_for():
    first = eagerly.ones(1, requires_grad=True).exp()
    assert first.sin().grad_fn._sequence_nr() == first.grad_fn._sequence_nr() + 1
    assert eagerly.nn.RNN(2, 3, bias=False)._flat_weights_names == ["weight_ih_l0", "weight_hh_l0"]
    assert eagerly.amp.GradScaler("cpu")._get_growth_tracker() == 0
    noise = eagerly.distributions.utils._standard_normal((10_000,), eagerly.float64, "cpu")
    assert noise.dtype == eagerly.float64 and abs(noise.mean()) < 0.05 and abs(noise.std() - 1) < 0.05
