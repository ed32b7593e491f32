- op: add
  args: (Operand input, Operand other, *, Scalar alpha=1)
  doc: Adds `alpha * other` to `input`.
  foreach: true
  elementwise: true
  primitive: true
  dtypes: [bool, int, float]
  overflow: wrap
  variants: [function, method, inplace, out, numbers]
  operator: add
  backward:
    input: grad
    other: grad * alpha
  numpy: input + (other if alpha == 1 else alpha * other)
  samples: ["T(2, 3), T(3), alpha=2"]

- op: sub
  args: (Operand input, Operand other, *, Scalar alpha=1)
  doc: Subtracts `alpha * other` from `input`.
  names: [sub, subtract]
  foreach: true
  formula: input + other * alpha * -1
  dtypes: [int, float]
  overflow: wrap
  variants: [function, method, inplace, out, numbers]
  operator: sub
  backward:
    input: grad
    other: -(grad * alpha)
  numpy: input - alpha * other
  samples: ["T(2, 3), T(3), alpha=2"]

- op: mul
  args: (Operand input, Operand other)
  doc: Multiplies elementwise.
  names: [mul, multiply]
  foreach: true
  elementwise: true
  primitive: true
  dtypes: [bool, int, float]
  overflow: wrap
  variants: [function, method, inplace, out, numbers]
  operator: mul
  backward:
    input: grad * other
    other: grad * input
  numpy: input * other

- op: div
  args: (Operand input, Operand other)
  doc: Divides elementwise. Integers give floats.
  names: [div, divide, true_divide]
  foreach: true
  elementwise: true
  primitive: true
  variants: [function, method, inplace, out, numbers]
  operator: truediv
  backward:
    input: grad / other
    other: -grad * (input / other / other)
  numpy: input / other
  domain: [1, 4]

- op: floor_divide
  args: (Operand input, Operand other)
  doc: Divides and rounds down, as Python's `//` does. Dividing an integer by zero raises.
  elementwise: true
  primitive: true
  dtypes: [int, float]
  variants: [function, method, inplace, out, numbers]
  operator: floordiv
  backward:
    input: 0
    other: 0
  numpy: input // other
  domain: [1, 9]

- op: remainder
  args: (Operand input, Operand other)
  doc: The remainder with the sign of `other`, as Python's `%` gives. An integer remainder by zero raises.
  elementwise: true
  primitive: true
  dtypes: [int, float]
  operator: mod
  backward:
    input: grad
    other: -grad * floor_divide(input, other)
  numpy: input % other
  domain: [1, 9]

- op: pow
  args: (Operand input, Operand exponent)
  doc: Raises `input` to a power. An integer to a negative power is truncated toward zero.
  foreach: true
  elementwise: true
  primitive: true
  dtypes: [int, float]
  operator: pow
  autocast: {accelerator: float32}
  backward:
    input: where(exponent == 0, 0, grad * (exponent * pow(input, exponent - 1)))
    exponent: where((input == 0) & (exponent >= 0), 0, grad * (result * log(input)))
  numpy: input ** exponent
  domain: [1, 3]

- op: neg
  args: (Tensor input)
  doc: Negates each element.
  names: [neg, negative]
  foreach: true
  formula: input * -1
  dtypes: [int, float]
  operator: neg
  backward:
    input: -grad
  numpy: -input

- op: abs
  args: (Tensor input)
  doc: The absolute value of each element.
  names: [abs, absolute]
  foreach: true
  formula: where(input <= 0, 0 - input, input)
  dtypes: [int, float]
  operator: abs
  backward:
    input: grad * sign(input)
  numpy: np.abs(input)

- op: sign
  args: (Tensor input)
  doc: 1 for positive elements, -1 for negative ones, and 0 for zero and NaN.
  names: [sign, sgn]
  foreach: true
  formula: where(input < 0, -1, input > 0)
  dtypes: [bool, int, float]
  backward:
    input: 0
  numpy: np.sign(np.nan_to_num(input * 1))

- op: square
  args: (Tensor input)
  doc: Squares each element.
  formula: input * input
  dtypes: [int, float]
  autocast: {accelerator: float32}
  backward:
    input: grad * (2 * input)
  numpy: np.square(input)

- op: reciprocal
  args: (Tensor input)
  doc: One over each element.
  foreach: true
  formula: 1 / input
  autocast: {accelerator: float32}
  backward:
    input: -grad * square(result)
  numpy: 1 / input
  domain: [1, 4]

- op: floor
  args: (Tensor input)
  doc: Rounds each element down.
  foreach: true
  elementwise: true
  primitive: true
  dtypes: [int, float]
  backward:
    input: 0
  numpy: np.floor(input)

- op: ceil
  args: (Tensor input)
  doc: Rounds each element up.
  foreach: true
  formula: -floor(-input)
  dtypes: [int, float]
  backward:
    input: 0
  numpy: np.ceil(input)

- op: maximum
  args: (Tensor input, Tensor other)
  doc: The larger of each pair of elements. NaN wins, and a tie shares the gradient.
  names: [maximum, max]
  foreach: true
  formula: where((input > other) | isnan(input), input, other)
  dtypes: [bool, int, float]
  variants: [function, method, out]
  backward:
    input: where(input < other, 0, where(input == other, grad / 2, grad))
    other: where(input > other, 0, where(input == other, grad / 2, grad))
  numpy: np.maximum(input, other)

- op: minimum
  args: (Tensor input, Tensor other)
  doc: The smaller of each pair of elements. NaN wins, and a tie shares the gradient.
  names: [minimum, min]
  foreach: true
  formula: where((input < other) | isnan(input), input, other)
  dtypes: [bool, int, float]
  variants: [function, method, out]
  backward:
    input: where(input > other, 0, where(input == other, grad / 2, grad))
    other: where(input < other, 0, where(input == other, grad / 2, grad))
  numpy: np.minimum(input, other)

- op: _maximum_with_number
  args: (Tensor input, Operand other)
  doc: "`maximum`, but `other` may be a number."
  foreach: [maximum]
  formula: maximum(input, other)
  dtypes: [bool, int, float]

- op: _minimum_with_number
  args: (Tensor input, Operand other)
  doc: "`minimum`, but `other` may be a number."
  foreach: [minimum]
  formula: minimum(input, other)
  dtypes: [bool, int, float]

- op: _clamp
  args: (Tensor input, Operand min, Operand max)
  doc: Clamps on both sides. An element on a bound passes no gradient.
  formula: minimum(maximum(input, min), max)
  dtypes: [bool, int, float]
  backward:
    input: where((input > min) & (input < max), grad, 0)
    min: where((input <= min) & (min < max), grad, 0)
    max: where((input >= max) | (max <= min), grad, 0)
  numpy: np.clip(input, min, max)

- op: clamp
  args: (Tensor input, Operand? min=None, Operand? max=None)
  doc: Limits each element to the range from `min` to `max`. At least one must be given.
  names: [clamp, clip]
  composite: clamp_composite
  variants: [function, method, inplace, out]
  numpy: np.clip(input, min, max)
  samples: ["T(3, 4), -1, 1", "T(3, 4), min=T(4)", "T(), max=1", "T(0, 2), 0, 1"]

- op: clamp_min
  args: (Tensor input, Operand min)
  doc: Raises elements below `min` to it.
  foreach: true
  composite: clamp(input, min=min)
  variants: [function, method, inplace, out]
  numpy: np.maximum(input, min)
  samples: &one_bound ["T(3, 4), 1", "T(3, 4), T(4)", "T(), 1", "T(0), 1"]

- op: clamp_max
  args: (Tensor input, Operand max)
  doc: Lowers elements above `max` to it.
  foreach: true
  composite: clamp(input, max=max)
  variants: [function, method, inplace, out]
  numpy: np.minimum(input, max)
  samples: *one_bound

- op: lerp
  args: (Tensor input, Tensor end, Operand weight)
  doc: Interpolates linearly from `input` to `end`.
  # Starting from the nearer end makes weights of 0 and 1 exact.
  foreach: true
  formula: where(abs(weight) < 0.5, input + weight * (end - input), end - (end - input) * (1 - weight))
  backward:
    input: grad * (1 - weight)
    end: grad * weight
    weight: grad * (end - input)
  numpy: input + weight * (end - input)

- op: addcmul
  args: (Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1)
  doc: Adds `value * tensor1 * tensor2` to `input`.
  foreach: true
  formula: input + value * tensor1 * tensor2
  dtypes: [int, float]
  backward:
    input: grad
    tensor1: grad * (tensor2 * value)
    tensor2: grad * (tensor1 * value)
  numpy: input + value * tensor1 * tensor2
  samples: ["T(2, 3), T(3), T(2, 1), value=2"]

- op: addcdiv
  args: (Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1)
  doc: Adds `value * tensor1 / tensor2` to `input`.
  foreach: true
  formula: input + value * tensor1 / tensor2
  backward:
    input: grad
    tensor1: grad * (value / tensor2)
    tensor2: -grad * (value * tensor1 / tensor2 / tensor2)
  numpy: input + value * tensor1 / tensor2
  samples: ["T(2, 3), T(3), T(2, 1), value=-0.5"]
  domain: [1, 4]
