- op: tan
  args: (Tensor input)
  doc: The tangent of each element, in radians.
  foreach: true
  formula: sin(input) / cos(input)
  autocast: {accelerator: float32}
  backward:
    input: grad * (1 + square(result))
  numpy: np.tan(input)
  domain: [-1.3, 1.3]

- op: atan2
  args: (Tensor input, Tensor other)
  doc: The angle of the point whose height is `input` and whose abscissa is `other`, from -pi to pi.
  names: [atan2, arctan2]
  elementwise: true
  primitive: true
  let:
    squares: square(input) + square(other)
    share: grad / where(squares == 0, inf, squares)
  backward:
    input: share * other
    other: -share * input
  numpy: np.arctan2(input, other)

- op: atan
  args: (Tensor input)
  doc: The arctangent of each element.
  names: [atan, arctan]
  foreach: true
  formula: atan2(input, 1)
  backward:
    input: grad / (1 + square(input))
  numpy: np.arctan(input)

- op: asin
  args: (Tensor input)
  doc: The arcsine of each element.
  names: [asin, arcsin]
  foreach: true
  let: &other_side
    side: sqrt((1 - input) * (1 + input))
  formula: atan2(input, side)
  autocast: {accelerator: float32}
  backward:
    input: grad / side
  numpy: np.arcsin(input)
  domain: [-0.9, 0.9]

- op: acos
  args: (Tensor input)
  doc: The arccosine of each element.
  names: [acos, arccos]
  foreach: true
  let: *other_side
  formula: atan2(side, input)
  autocast: {accelerator: float32}
  backward:
    input: -grad / side
  numpy: np.arccos(input)
  domain: [-0.9, 0.9]

- op: sinh
  args: (Tensor input)
  doc: The hyperbolic sine of each element.
  # The exponential overflows before the result does, so a large one is taken as a square.
  foreach: true
  let:
    is_large: abs(input) > 80
    grown: expm1(where(is_large, 0.5, 1) * abs(input))
  formula: copysign(where(is_large, 0.5 * grown * grown, 0.5 * (grown + grown / (grown + 1))), input)
  autocast: {accelerator: float32}
  backward:
    input: grad * cosh(input)
  numpy: np.sinh(input)

- op: cosh
  args: (Tensor input)
  doc: The hyperbolic cosine of each element.
  foreach: true
  let:
    is_large: abs(input) > 80
    grown: exp(where(is_large, 0.5, 1) * abs(input))
  formula: where(is_large, 0.5 * grown * grown, 0.5 * grown + 0.5 / grown)
  autocast: {accelerator: float32}
  backward:
    input: grad * sinh(input)
  numpy: np.cosh(input)

- op: asinh
  args: (Tensor input)
  doc: The inverse hyperbolic sine of each element.
  names: [asinh, arcsinh]
  let:
    is_huge: abs(input) > 1e18
    excess: where(is_huge, 0, square(input) / (1 + sqrt(1 + square(input))))
  formula: copysign(log1p(abs(input) + excess) + where(is_huge, log(2), 0), input)
  backward:
    input: grad / sqrt(1 + square(input))
  numpy: np.arcsinh(input)

- op: acosh
  args: (Tensor input)
  doc: The inverse hyperbolic cosine of each element.
  names: [acosh, arccosh]
  let:
    is_huge: input > 1e18
    side: sqrt((input - 1) * (input + 1))
  formula: where(input < 1, nan, log1p(input - 1 + where(is_huge, 0, side)) + where(is_huge, log(2), 0))
  backward:
    input: grad / side
  numpy: np.arccosh(input)
  domain: [1.1, 5]

- op: atanh
  args: (Tensor input)
  doc: The inverse hyperbolic tangent of each element.
  names: [atanh, arctanh]
  formula: copysign(0.5 * log1p(2 * abs(input) / (1 - abs(input))), input)
  backward:
    input: grad / ((1 - input) * (1 + input))
  numpy: np.arctanh(input)
  domain: [-0.9, 0.9]

- op: sinc
  args: (Tensor input)
  doc: Computes `sin(pi * input) / (pi * input)`, which is 1 at zero.
  names: [sinc, special.sinc]
  let:
    # Taking out the nearest whole number is exact, and keeps the zeros in their places.
    whole: round(input)
    parity: where(floor(0.5 * whole) == 0.5 * whole, 1, -1)
    angle_left: pi * (input - whole)
    is_small: abs(input) < 0.15
    series: >-
      polynomial(square(pi * where(is_small, input, 0)), -1 / 3, 1 / 30, -1 / 840, 1 / 45360, -1 / 3991680,
      1 / 518918400, -1 / 93405312000)
  formula: where(abs(input) < 1e-9, 1, parity * sin(angle_left) / pi / input)
  backward:
    input: >-
      grad * where(is_small, pi * pi * input * series, (parity * cos(angle_left) - result) / where(is_small, 1, input))
  numpy: np.sinc(input)

- op: hypot
  args: (Tensor input, Tensor other)
  doc: Computes `sqrt(input ** 2 + other ** 2)` without overflow or underflow.
  let:
    longer: maximum(abs(input), abs(other))
    unit: where((longer > 1e15) | ((longer < 1e-15) & (longer > 0)), longer, 1)
  formula: where(isinf(input) | isinf(other), inf, unit * sqrt(square(input / unit) + square(other / unit)))
  backward:
    input: grad * (input / result)
    other: grad * (other / result)
  numpy: np.hypot(input, other)

- op: deg2rad
  args: (Tensor input)
  doc: Converts degrees to radians.
  composite: input * (pi / 180)
  variants: [function, method, inplace, out]
  numpy: input * (np.pi / 180)
  samples: &any_shape ["T(3, 4)", "T()", "T(0)"]

- op: rad2deg
  args: (Tensor input)
  doc: Converts radians to degrees.
  composite: input * (180 / pi)
  variants: [function, method, inplace, out]
  numpy: input * (180 / np.pi)
  samples: *any_shape

- op: angle
  args: (Tensor input)
  doc: The argument of each element as a complex number, which is pi for a negative one and for -0, and otherwise 0.
  formula: where(isnan(input), input, where(signbit(input), pi, 0))
  variants: [function, method, out]
  backward:
    input: 0
  numpy: np.angle(input)
