# The coefficients are least-squares fits at Chebyshev nodes, each within 3e-17 of its function in relative terms.

- op: erfcx
  args: (Tensor input)
  doc: The scaled complementary error function, `exp(input ** 2) * erfc(input)`.
  names: [special.erfcx]
  let:
    magnitude: abs(input)
    position: 1 / (1 + 4 / magnitude)
    fit: >-
      polynomial(2 * position - 1, 0.2329951186255525, -0.3726162354661148, 0.3879958875687343, -0.31989883331406566,
      0.2188597672777681, -0.1251269322786618, 0.05879656646641553, -0.021629050940012374, 0.005431316880823145,
      -0.0003993468120811455, -0.00035842645297928403, 0.0001591693016754017, -8.547797584085636e-06,
      -1.584993584243262e-05, 4.628613555444128e-06, 1.0779673430282677e-06, -7.859352141736222e-07,
      -3.513102370203732e-08, 1.1253639608462305e-07, -6.2182256526511674e-09, -1.4297574964298736e-08,
      1.9592515221417397e-09, 1.1924748659385081e-09, -2.628535684182569e-10)
    right: (0.5 + position * fit) / (0.5 + magnitude)
    # The square of `head` is exact. Rounding the whole square would be magnified by the exponential.
    bounded: &bounded minimum(magnitude, 30)
    head: &head floor(64 * bounded) / 64
    rest: &rest (bounded - head) * (bounded + head)
  formula: where(input < 0, 2 * exp(square(head)) * exp(rest) - right, right)
  variants: [out]
  backward:
    input: grad * (2 * input * erfcx(input) - 2 / sqrt(pi))
  numpy: scipy.special.erfcx(input)

- op: erfc
  args: (Tensor input)
  doc: Computes `1 - erf(input)`, accurately where that is small.
  names: [erfc, special.erfc]
  foreach: true
  let:
    magnitude: abs(input)
    bounded: *bounded
    head: *head
    rest: *rest
    right: erfcx(magnitude) * exp(-rest) * exp(-square(head))
  formula: where(input < 0, 2 - right, right)
  backward:
    input: grad * (-2 / sqrt(pi) * exp(-square(input)))
  numpy: scipy.special.erfc(input)

- op: erfinv
  args: (Tensor input)
  doc: The inverse of `erf`.
  names: [erfinv, special.erfinv]
  let:
    level: input
    complement: 1 - abs(input)
    margin: &margin 0.75 - square(level)
    centre: &centre >-
      polynomial(margin, 0.44984503060647585, 4.794504852317726, 19.13062231578185, 35.551864915923005,
      31.186299750083787, 11.562456100349825, 1.3064875943421903, 0.005431679347288489)
      / polynomial(margin, 1, 12.289726804175864, 58.74846507896838, 138.4070132926401, 168.28543935722473,
      101.15203206458271, 26.12893066157394, 2.0209797047985254)
    depth: &depth sqrt(-log(complement))
    near: &near >-
      polynomial(depth - 1.375, 0.3595327255701841, 0.9964329266994337, 1.1382988769673514, 0.6823753051915198,
      0.22369874755022542, 0.03763813455974482, 0.002708249809539793, 5.7336285445556414e-05, 6.172859902600396e-08)
      / polynomial(depth - 1.375, 1, 2.860094384261421, 3.5241786789000145, 2.394160047237428, 0.9538821835603963,
      0.21884111825270577, 0.026336983273408145, 0.00136700729245035, 2.0046544057989497e-05)
    far: &far >-
      polynomial(depth - 5, 0.22061514136666446, 0.14203340246365484, 0.035281337953119565, 0.004262401984089826,
      0.0002606840091925991, 7.685845239938012e-06, 9.46449725875929e-08, 3.433972870264017e-10, 5.4445983324098285e-14)
      / polynomial(depth - 5, 1, 0.7554063972121194, 0.23055574879585292, 0.03632913208599607, 0.003140423714155718,
      0.00014663190281234253, 3.418913416476187e-06, 3.35779989402782e-08, 9.297449002335464e-11)
    tail: &tail copysign(where(complement == 0, inf, depth - where(depth < 5, near, far)), level)
    inverse: &inverse where(margin > 0, level * (sqrt(pi) / 2 + square(level) * centre), tail)
  formula: inverse
  autocast: {accelerator: float32}
  backward:
    input: grad * (sqrt(pi) / 2 * exp(square(result)))
  numpy: scipy.special.erfinv(input)
  domain: [-0.95, 0.95]

- op: ndtri
  args: (Tensor input)
  doc: The inverse of `ndtr`.
  names: [special.ndtri]
  let:
    level: 2 * input - 1
    complement: 2 * minimum(input, 1 - input)
    margin: *margin
    centre: *centre
    depth: *depth
    near: *near
    far: *far
    tail: *tail
    inverse: *inverse
  formula: sqrt(2) * inverse
  variants: [out]
  backward:
    input: grad * (sqrt(2 * pi) * exp(0.5 * square(result)))
  numpy: scipy.special.ndtri(input)
  domain: [0.03, 0.97]

- op: ndtr
  args: (Tensor input)
  doc: The standard normal distribution function.
  names: [special.ndtr]
  formula: 0.5 * erfc(-sqrt(0.5) * input)
  variants: [out]
  backward:
    input: grad * (exp(-0.5 * square(input)) / sqrt(2 * pi))
  numpy: scipy.special.ndtr(input)

- op: log_ndtr
  args: (Tensor input)
  doc: The logarithm of `ndtr`, accurately in both tails.
  names: [special.log_ndtr]
  let:
    # Unlike `abs`, this has a slope at zero.
    scaled_tail: 0.5 * erfcx(sqrt(0.5) * where(input < 0, -input, input))
    bell: exp(-0.5 * square(input))
  formula: where(input < 0, log(scaled_tail) - 0.5 * input * input, log1p(-scaled_tail * bell))
  variants: [out]
  backward:
    input: grad * where(input < 0, 1 / scaled_tail, bell / (1 - scaled_tail * bell)) / sqrt(2 * pi)
  numpy: scipy.special.log_ndtr(input)
