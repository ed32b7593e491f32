- op: normal
  args: (Operand mean, Operand std=1.0, *, Generator? generator=None)
  doc: A normal random number for each of the broadcast means and deviations, of which one at least is a tensor.
  composite: normal_for_each_composite
  effects: {random: true, reads_values: true}
  variants: [function, out]
  backward:
    mean: zeros_like(grad)
    std: zeros_like(grad)
  device_samples: ["T(3, 7), positive(7)"]

- op: normal_of_size
  args: >-
    (float mean, float std, int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None)
  doc: Normal random numbers.
  names: [normal]
  composite: normal_(empty(size, dtype=dtype, device=device), mean, std, generator=generator)
  effects: {random: true}
  variants: [function, factory]
  device_samples: ["1.0, 2.0, (3, 7)"]

- op: bernoulli
  args: (Tensor input, float? p=None, *, Generator? generator=None)
  doc: Ones and zeros, each one with the probability `p` or, without that, the probability that `input` holds.
  composite: bernoulli_composite
  effects: {random: true, reads_values: true}
  variants: [function, method, out]
  backward:
    input: zeros_like(grad)
  device_samples: ["fraction(3, 7)"]

- op: bernoulli_
  args: (Tensor input, Operand p=0.5, *, Generator? generator=None)
  doc: Overwrites `input` with ones, with the probability `p`, and zeros.
  composite: bernoulli_in_place_composite
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7), 0.3"]

- op: multinomial
  args: (Tensor input, int num_samples, bool replacement=False, *, Generator? generator=None)
  doc: Draws positions from a vector, or from each row of a matrix, with probabilities in proportion to the elements.
  composite: multinomial_composite
  dtypes: [float]
  effects: {random: true, reads_values: true}
  differentiable: false
  variants: [function, method, out, exact_out]
  device_samples: ["positive(3, 7), 4", "positive(7), 9, True"]

- op: poisson
  args: (Tensor input, Generator? generator=None)
  doc: A Poisson random number for each rate.
  composite: poisson_composite
  dtypes: [float]
  effects: {random: true, reads_values: true}
  variants: [function]
  backward:
    input: zeros_like(grad)
  device_samples: ["positive(3, 7)"]

- op: exponential_
  args: (Tensor input, float lambd=1.0, *, Generator? generator=None)
  doc: Overwrites `input` with exponential random numbers of rate `lambd`.
  composite: exponential_composite
  dtypes: [float]
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7)"]

- op: cauchy_
  args: (Tensor input, float median=0.0, float sigma=1.0, *, Generator? generator=None)
  doc: Overwrites `input` with Cauchy random numbers.
  composite: cauchy_composite
  dtypes: [float]
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7)"]

- op: log_normal_
  args: (Tensor input, float mean=1.0, float std=2.0, *, Generator? generator=None)
  doc: Overwrites `input` with random numbers whose logarithms are normal.
  composite: log_normal_composite
  dtypes: [float]
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7)"]

- op: geometric_
  args: (Tensor input, float p, *, Generator? generator=None)
  doc: Overwrites `input` with the numbers of trials up to a first success, which has the probability `p`.
  composite: geometric_composite
  dtypes: [int, float]
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7), 0.3"]

- op: random_
  args: (Tensor input, int? to=None, *, Generator? generator=None)
  doc: Overwrites `input` with uniform integers from 0 up to `to`, or as far as its dtype counts exactly.
  composite: random_between_(input, 0, to, generator=generator)
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7), 2"]

- op: random_between_
  args: (Tensor input, int low, int? to, *, Generator? generator=None)
  doc: Overwrites `input` with uniform integers from `low` up to `to`, which is left out.
  names: [random_]
  composite: random_between_composite
  effects: {mutates: input, random: true}
  variants: [method]
  device_samples: ["T(3, 7), 0, 2"]

- op: randint_like
  args: >-
    (Tensor input, int high, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    str? memory_format=None)
  doc: Like `randint`, with the shape of `input` and, by default, its dtype and device.
  composite: random_(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), high, generator=generator)
  differentiable: false
  effects: {random: true}
  variants: [function, factory]
  device_samples: ["T(3, 7), 2"]

- op: randint_like_from
  args: >-
    (Tensor input, int low, int high, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    str? memory_format=None)
  doc: Like `randint`, with the shape of `input` and, by default, its dtype and device.
  names: [randint_like]
  composite: >-
    random_between_(
    empty_like(input, dtype=dtype, device=device, memory_format=memory_format), low, high, generator=generator)
  differentiable: false
  effects: {random: true}
  variants: [function, factory]
  device_samples: ["T(3, 7), 0, 2"]
