"""`save` and `load` with tensors on a plug-in's device."""

import io

import eagerly


def test_tensors_return_to_their_device_or_to_the_mapped_one(toy, other):
    base = eagerly.arange(6.0).reshape(2, 3).to("toy")
    state = [base, base[1], eagerly.arange(4).reshape(2, 2).to("toy").T]
    eagerly.save(state, file := io.BytesIO())
    for map_location, device in ((None, "toy"), ("cpu", "cpu"), ({str(base.device): "other"}, "other")):
        copies = eagerly.load(io.BytesIO(file.getvalue()), map_location)
        assert [(x.device.type, x.tolist(), x.stride()) for x in copies] == [
            (device, x.tolist(), x.stride()) for x in state
        ]
        copies[0].fill_(7)
        assert copies[1].tolist() == [7, 7, 7]
