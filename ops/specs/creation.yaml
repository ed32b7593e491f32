- op: empty
  args: (int[] size, *, DType? dtype=None, Device? device=None)
  doc: A tensor whose elements are not initialised.
  body: empty_body
  variants: [function, factory]
  device_samples: ["(2, 3)"]

- op: full
  args: (int[] size, Scalar fill_value, *, DType? dtype=None, Device? device=None)
  doc: A tensor filled with `fill_value`, whose kind chooses the default dtype.
  body: full_body
  variants: [function, factory]
  numpy: np.full(size, fill_value)
  samples: ["(2, 3), 1.5", "(), 7", "(0, 2), True", "(3,), 2, dtype=float64"]

- op: zeros
  args: (int[] size, *, DType? dtype=None, Device? device=None)
  doc: A tensor of zeros.
  body: zeros_body
  variants: [function, factory]
  numpy: np.zeros(size)
  samples: ["(2, 3)", "()", "(0, 2)", "(3,), dtype=int32"]

- op: ones
  args: (int[] size, *, DType? dtype=None, Device? device=None)
  doc: A tensor of ones.
  body: ones_body
  variants: [function, factory]
  numpy: np.ones(size)
  samples: ["(2, 3)", "()", "(0, 2)", "(3,), dtype=int32"]

- op: empty_like
  args: (Tensor input, *, DType? dtype=None, Device? device=None, str? memory_format=None)
  doc: An uninitialised tensor with the shape of `input` and, by default, its dtype and device.
  body: empty_like_body
  differentiable: false
  variants: [function, factory]
  device_samples: ["T(2, 3)"]

- op: full_like
  args: (Tensor input, Scalar fill_value, *, DType? dtype=None, Device? device=None, str? memory_format=None)
  doc: Like `empty_like`, filled with `fill_value`.
  body: full_like_body
  differentiable: false
  variants: [function, factory]
  numpy: np.full_like(input, fill_value)
  samples: ["T(2, 3), 3", "T(), 1", "T(0), 1"]

- op: zeros_like
  args: (Tensor input, *, DType? dtype=None, Device? device=None, str? memory_format=None)
  doc: Like `empty_like`, filled with zeros.
  composite: full_like(input, 0, dtype=dtype, device=device, memory_format=memory_format)
  differentiable: false
  variants: [function, factory]
  numpy: np.zeros_like(input)
  samples: ["T(2, 3)", "T()", "T(0)"]

- op: ones_like
  args: (Tensor input, *, DType? dtype=None, Device? device=None, str? memory_format=None)
  doc: Like `empty_like`, filled with ones.
  composite: full_like(input, 1, dtype=dtype, device=device, memory_format=memory_format)
  differentiable: false
  variants: [function, factory]
  numpy: np.ones_like(input)
  samples: ["T(2, 3)", "T()", "T(0)"]

- op: new_empty
  args: (Tensor input, int[] size, *, DType? dtype=None, Device? device=None)
  doc: An uninitialised tensor that has, by default, the dtype and device of `input`.
  body: new_empty_body
  differentiable: false
  variants: [method, factory]
  device_samples: ["T(2), (2, 3)"]

- op: new_full
  args: (Tensor input, int[] size, Scalar fill_value, *, DType? dtype=None, Device? device=None)
  doc: Like `new_empty`, filled with `fill_value`.
  body: new_full_body
  differentiable: false
  variants: [method, factory]
  numpy: np.full(size, fill_value, input.dtype)
  samples: ["T(2), (2, 3), 3", "T(0), (), 1"]

- op: new_zeros
  args: (Tensor input, int[] size, *, DType? dtype=None, Device? device=None)
  doc: Like `new_empty`, filled with zeros.
  composite: new_full(input, size, 0, dtype=dtype, device=device)
  differentiable: false
  variants: [method, factory]
  numpy: np.zeros(size, input.dtype)
  samples: ["T(2), (2, 3)", "T(), (0,)"]

- op: new_ones
  args: (Tensor input, int[] size, *, DType? dtype=None, Device? device=None)
  doc: Like `new_empty`, filled with ones.
  composite: new_full(input, size, 1, dtype=dtype, device=device)
  differentiable: false
  variants: [method, factory]
  numpy: np.ones(size, input.dtype)
  samples: ["T(2), (2, 3)", "T(), (0,)"]

- op: _sequence
  args: (int count, Scalar start, Scalar step, DType dtype, Device device)
  doc: The vector `start + i * step`, computed in int64 if both are integers and otherwise in float64.
  shape: sequence_shape
  primitive: true
  dtypes: [int, float]
  numpy: start + step * np.arange(count)
  samples: ["5, 2, -3, int64, 'cpu'", "37, 0.5, 0.25, float32, 'cpu'", "0, 0, 1, int32, 'cpu'"]
  device_samples: ["1000, 3, 2, dtype, 'cpu'", "3, 2**55 + 1, 1, int64, 'cpu'", "140_000, 0, 1, int64, 'cpu'"]

- op: arange
  args: (Scalar end, *, DType? dtype=None, Device? device=None)
  doc: The numbers from 0 up to `end`, which is left out.
  composite: arange_from(0, end, dtype=dtype, device=device)
  variants: [function, factory]
  numpy: np.arange(end)
  samples: ["5", "2.5", "0"]

- op: arange_from
  args: (Scalar start, Scalar end, Scalar step=1, *, DType? dtype=None, Device? device=None)
  doc: The numbers from `start` in steps of `step` up to `end`, which is left out.
  names: [arange]
  composite: arange_composite
  variants: [function, factory]
  numpy: np.arange(start, end, step)
  samples: ["2, 11, 3", "5, 0, -2", "0, 1, 0.25", "3, 3", "0, 4, dtype=float64"]

- op: linspace
  args: (Scalar start, Scalar end, int steps, *, DType? dtype=None, Device? device=None)
  doc: Evenly spaced numbers from `start` to `end`, both included.
  composite: linspace_composite
  variants: [function, factory]
  numpy: np.linspace(start, end, steps)
  samples: ["0, 1, 7", "3, -2.5, 4, dtype=float64", "2, 5, 1", "0, 1, 0"]

- op: eye
  args: (int n, int? m=None, *, DType? dtype=None, Device? device=None)
  doc: A matrix with ones on its diagonal and zeros elsewhere.
  composite: eye_composite
  variants: [function, factory]
  numpy: np.eye(n, m)
  samples: ["3", "2, 4", "0"]
