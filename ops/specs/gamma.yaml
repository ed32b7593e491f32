# The coefficients are least-squares fits at Chebyshev nodes, each within 3e-17 of its function in relative terms.

- op: lgamma
  args: (Tensor input)
  doc: The logarithm of the magnitude of the gamma function.
  names: [lgamma, special.gammaln]
  foreach: true
  elementwise: true
  primitive: true
  backward:
    input: grad * digamma(input)
  numpy: np.where(np.isinf(input), np.inf, scipy.special.gammaln(input))
  domain: [0.5, 5]

- op: digamma
  args: (Tensor input)
  doc: The derivative of `lgamma`. It is NaN at the negative integers.
  names: [digamma, special.digamma, special.psi]
  let:
    x: where(input < 0, 1 - input, input)
    # The function's zero is in two parts, the first of which every dtype holds exactly.
    from_zero: x - 1.4616321325302124 - 1.2438149938918909e-08
    fit: >-
      polynomial(x, 0.6841666717870696, 2.479514702290986, 2.9194117585209383, 1.5822104843729063, 0.4432863046637228,
      0.06603374404021625, 0.005075975622367457, 0.0001835214601602439, 2.5554918956077536e-06, 8.333054379723406e-09)
      / polynomial(x, 1, 2.3627560561015644, 2.068705627287151, 0.8836296765799864, 0.2007065032371938,
      0.0245284981975245, 0.001546936409647989, 4.532473209372396e-05, 4.945405298553634e-07, 1.140095723563394e-09)
    series: polynomial(square(1 / x), 0, 1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)
    right: where(x < 10, from_zero * fit / x, log(x) - 0.5 / x - series)
    turn: input - round(input)
    reflected: where(turn == 0, nan, right - pi * sin(pi * (0.5 - abs(turn))) / sin(pi * turn))
  formula: where(input < 0, reflected, right)
  backward:
    input: grad * zeta(2, input)
  numpy: scipy.special.digamma(input)
  domain: [0.5, 12]

- op: _hurwitz_sum
  args: (Tensor power, Tensor start)
  doc: The sum of `(start + k) ** -power` over all whole k from 0, for `power` above 1 and `start` above 0; else NaN.
  # Nine terms, and the Euler-Maclaurin formula for the rest.
  let:
    first_terms: >-
      pow(start + 8, -power) + pow(start + 7, -power) + pow(start + 6, -power) + pow(start + 5, -power)
      + pow(start + 4, -power) + pow(start + 3, -power) + pow(start + 2, -power) + pow(start + 1, -power)
    edge: start + 9
    lead: pow(edge, 1 - power)
    # Where `lead` underflows, the series could overflow.
    s: where(lead == 0, 0, power)
    u: square(1 / edge)
    late: >-
      1 / 47900160 + (s + 9) * (s + 10) * u * (-691 / 1307674368000 + (s + 11) * (s + 12) * u
      * (1 / 74724249600 - (s + 13) * (s + 14) * u * (3617 / 10670622842880000)))
    series: >-
      1 / 12 + (s + 1) * (s + 2) * u * (-1 / 720 + (s + 3) * (s + 4) * u
      * (1 / 30240 + (s + 5) * (s + 6) * u * (-1 / 1209600 + (s + 7) * (s + 8) * u * late)))
    total: lead * (1 / (power - 1) + 0.5 / edge + s * u * series) + first_terms + pow(start, -power)
  formula: where((power > 1) & (start > 0), total, nan)
  numpy: np.where((power > 1) & (start > 0), hurwitz_zeta(power, start), np.nan)
  domain: [1.5, 5]

- op: zeta
  args: (Operand input, Operand other)
  doc: >-
    The Hurwitz zeta function, the sum of `(other + k) ** -input` over all whole k from 0. Where `other` is negative,
    `input` must be whole.
  names: [special.zeta]
  let:
    is_left: other < 0
    part: where(is_left, other - floor(other), 0.5)
    other_part: where(is_left, ceil(other) - other, 0.5)
    # The terms to the left of zero are the difference of two sums to the right.
    left: _hurwitz_sum(input, other_part) - _hurwitz_sum(input, where(is_left, 1 - other, 1))
    parity: where(is_left, where(input % 1 == 0, where(input % 2 == 0, 1, -1), nan), 0)
    right: _hurwitz_sum(input, where(is_left, part, other))
    is_pole: (input == 1) | ((input > 1) & (other <= 0) & (other == floor(other)))
  formula: where(is_pole, inf, right + where(is_left, parity * left, 0))
  variants: [out]
  numpy: hurwitz_zeta(input, other)
  domain: [1.5, 5]

- op: polygamma
  args: (int n, Tensor input)
  doc: The derivative of order `n` of `digamma`.
  names: [polygamma, special.polygamma]
  composite: polygamma_composite
  widen: true
  variants: [function, out]
  backward:
    input: grad * polygamma(n + 1, input)
  numpy: scipy.special.polygamma(n, input * 1.0)
  samples: ["0, T(3, 4)", "1, T(3, 4)", "2, T(5)", "5, T()", "1, T(0)"]
  domain: [1, 5]

- op: polygamma_method
  args: (Tensor input, int n)
  doc: The derivative of order `n` of `digamma`.
  names: [polygamma]
  composite: polygamma(n, input)
  variants: [method, inplace]
  numpy: scipy.special.polygamma(n, input * 1.0)
  samples: ["T(3, 4), 1", "T(), 0", "T(0), 2"]
  domain: [1, 5]

- op: mvlgamma
  args: (Tensor input, int p)
  doc: The logarithm of the multivariate gamma function of dimension `p`.
  names: [mvlgamma, special.multigammaln]
  composite: mvlgamma_composite
  widen: true
  dtypes: [int, float]
  variants: [function, method, inplace, out]
  numpy: scipy.special.multigammaln(input * 1.0, p)
  samples: ["T(3, 4), 1", "T(3, 4), 4", "T(), 2", "T(0), 3"]
  domain: [2, 6]

- op: igamma
  args: (Tensor input, Tensor other)
  doc: The regularised lower incomplete gamma function of shape `input` at `other`. The shape has no gradient.
  names: [igamma, special.gammainc]
  shape: incomplete_gamma_shape
  composite: igamma_composite
  dtypes: [float]
  variants: [function, method, inplace, out]
  backward:
    other: grad * _gamma_density(input, other)
  numpy: scipy.special.gammainc(input, other)
  samples: &points ["positive(3, 4), T(3, 4)", "positive(3, 1), T(4)", "positive(), T()", "positive(0), T(0)"]
  domain: [0.5, 6]

- op: igammac
  args: (Tensor input, Tensor other)
  doc: Computes `1 - igamma(input, other)`, accurately in the upper tail.
  names: [igammac, special.gammaincc]
  shape: incomplete_gamma_shape
  composite: igammac_composite
  dtypes: [float]
  variants: [function, method, inplace, out]
  backward:
    other: -grad * _gamma_density(input, other)
  numpy: scipy.special.gammaincc(input, other)
  samples: *points
  domain: [0.5, 6]

- op: _gamma_density
  args: (Tensor input, Tensor other)
  doc: The density of the gamma distribution of shape `input` at `other`.
  composite: exp(xlogy(input - 1, other) - other - lgamma(input))
  widen: true
  dtypes: [float]
  numpy: other ** (input - 1) * np.exp(-other) / scipy.special.gamma(input)
  samples: ["T(3, 4), T(4)"]
  domain: [0.5, 6]
