- op: round
  args: (Tensor input)
  doc: Rounds each element to the nearest whole number, and ties to the even one.
  names: [round, special.round]
  foreach: true
  let:
    magnitude: where(input < 0, -input, input)
    below: floor(magnitude)
    excess: 2 * (magnitude - below)
    nearest: where((excess > 1) | ((excess == 1) & (below % 2 == 1)), below + 1, below)
  formula: where(input < 0, -nearest, nearest)
  dtypes: [int, float]
  backward:
    input: 0
  numpy: np.round(input)

- op: round_decimals
  args: (Tensor input, *, int decimals)
  doc: Rounds each element to a number of decimal places, which may be negative.
  names: [round, special.round]
  composite: round_decimals_composite
  widen: true
  dtypes: [float]
  variants: [function, method, inplace, out]
  numpy: np.round(input, decimals)
  samples: ["T(3, 4), decimals=1", "made(lambda x: 50 * x, 7), decimals=-1", "T(), decimals=0", "T(0), decimals=2"]

- op: trunc
  args: (Tensor input)
  doc: Rounds each element toward zero.
  names: [trunc, fix]
  foreach: true
  formula: where(input < 0, ceil(input), floor(input))
  dtypes: [int, float]
  backward:
    input: 0
  numpy: np.trunc(input)

- op: frac
  args: (Tensor input)
  doc: The fractional part of each element, with its sign.
  foreach: true
  formula: input - trunc(input)
  backward:
    input: grad
  numpy: input - np.trunc(input)

- op: fmod
  args: (Tensor input, Operand other)
  doc: The remainder with the sign of `input`, as C's `fmod` gives. An integer remainder by zero raises.
  let:
    divisor: where((input < 0) == (other < 0), other, -other)
    rest: input % divisor
  # The first case keeps the sign of zero, and the second is the lowest integer, which cannot be negated.
  formula: where((rest == input) | ((divisor < 0) & (input >= 0)), input, rest)
  dtypes: [int, float]
  backward:
    input: grad
    other: -grad * trunc(input / other)
  numpy: np.fmod(input, other)
  domain: [1, 9]

- op: _truncated_quotient
  args: (Operand input, Operand other)
  doc: Divides floats and rounds toward zero.
  formula: trunc(input / other)
  backward:
    input: 0
    other: 0
  numpy: np.trunc(input / other)
  domain: [1, 9]

- op: div_rounded
  args: (Operand input, Operand other, *, str? rounding_mode)
  doc: Divides, and rounds toward zero for the `rounding_mode` "trunc", down for "floor", and not at all for None.
  names: [div, divide]
  composite: div_rounded_composite
  dtypes: [int, float]
  variants: [function, method, inplace, out, numbers]
  numpy: divide_rounded(input, other, rounding_mode)
  samples:
    - T(3, 4), T(4), rounding_mode='trunc'
    - made(np.negative, 9), T(9), rounding_mode='trunc'
    - made(np.negative, 9), T(9), rounding_mode='floor'
    - T(), 2, rounding_mode='floor'
    - T(0), T(0), rounding_mode='trunc'
  domain: [1, 9]

- op: copysign
  args: (Tensor input, Operand other)
  doc: The magnitude of `input` with the sign of `other`.
  # This takes every NaN as positive. The CPU reads the sign bit.
  formula: where((other < 0) | (1 / other < 0), -abs(input), abs(input))
  backward:
    input: where(input == 0, 0, where((input < 0) == (result < 0), grad, -grad))
    other: 0
  numpy: np.copysign(input, other)

- op: signbit
  args: (Tensor input)
  doc: Whether each element is negative or -0.
  formula: copysign(1, input) < 0
  variants: [function, method, out]
  numpy: np.signbit(input)

- op: ldexp
  args: (Tensor input, Tensor other)
  doc: Computes `input * 2 ** other`, even where the power alone is out of range.
  let:
    third: where(isfinite(other), trunc(other / 3), 0)
    factor: exp2(third)
    is_fixed: ((input == 0) | isinf(input)) & isfinite(other)
  formula: where(is_fixed, input, input * factor * factor * exp2(other - 2 * third))
  backward:
    input: ldexp(grad, other)
    other: grad * result * log(2)
  numpy: input * np.exp2(other)

- op: _exponent
  args: (Tensor input)
  doc: The power of two that brings a magnitude into [0.5, 1), and 0 where there is none.
  let:
    magnitude: abs(input)
    guess: floor(log2(magnitude))
    power: exp2(guess)
  formula: where((magnitude > 0) & (magnitude < inf), guess + 1 - (power > magnitude) + (2 * power <= magnitude), 0)
  differentiable: false
  numpy: np.frexp(input)[1]

- op: frexp
  args: (Tensor input)
  doc: Splits each element into a mantissa of magnitude in [0.5, 1) and an int32 power of two.
  returns: (Tensor mantissa, Tensor exponent)
  composite: frexp_composite
  dtypes: [float]
  variants: [function, method, out]
  numpy: np.frexp(input)
  samples: ["T(3, 4)", "T()", "T(0)"]

- op: _nextafter
  args: (Tensor input, Tensor other, Scalar epsilon=0.125, Scalar smallest=0.015625, Scalar largest=240)
  doc: The neighbour of `input` toward `other` in a format with these limits. The defaults describe an 8-bit float.
  let:
    magnitude: abs(input)
    power: exp2(_exponent(magnitude) - 1)
    grows: (other > input) == (input > 0)
    step: maximum(where(~grows & (magnitude == power), 0.5, 1) * epsilon * power, smallest)
    moved: where(grows, magnitude + step, where(magnitude == inf, largest, magnitude - step))
    neighbour: where(input == 0, copysign(smallest, other), where(input < 0, -moved, moved))
  formula: where(isnan(input) | isnan(other), nan, where(input == other, other, neighbour))
  backward:
    input: where(input == other, 0, grad)
    other: 0

- op: nextafter
  args: (Tensor input, Tensor other)
  doc: The next floating-point value after `input`, toward `other`.
  composite: nextafter_composite
  dtypes: [float]
  variants: [function, method, inplace, out]
  device_samples: ["T(3, 7), T(7)"]
