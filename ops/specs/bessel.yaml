# The coefficients are least-squares fits at Chebyshev nodes, each within 3e-17 of its function in relative terms.

- op: i0
  args: (Tensor input)
  doc: The modified Bessel function of the first kind and order 0.
  names: [i0, special.i0, special.modified_bessel_i0]
  let: &order_0
    magnitude: abs(input)
    fit_near: >-
      polynomial(square(input), 0.25, 0.015624999999999997, 0.0004340277777777819, 6.781684027775551e-06,
      6.781684027840183e-08, 4.709502796032163e-10, 2.402807560578855e-12, 9.385966191988566e-15, 2.896907416817881e-17,
      7.242114453888656e-20, 1.4967017695541786e-22, 2.5911847597256774e-25, 3.924848226824009e-28,
      4.243332834315877e-31, 8.467047665447852e-34)
    fit_far: >-
      polynomial(16 / magnitude - 1, 0.4021765094450081, 0.0033605519836677504, 0.00013621607438985735,
      1.1143033800707508e-05, 1.4838476647254293e-06, 2.973596046880504e-07, 8.872035006761847e-08,
      3.9328893436266956e-08, 2.1566201572060963e-08, 7.534357558678354e-09, -6.849105388907503e-09,
      -1.3326100019597835e-08, -5.038783776444292e-09, 7.335980229091688e-09, 6.561404100320608e-09,
      -3.13464256495403e-09, -4.577071943761076e-09, 1.1050677314973502e-09, 2.19802364707122e-09,
      -2.803434682482085e-10, -6.638051602567774e-10, 3.6294555964317637e-11, 9.373749998390955e-11)
    near: 1 + square(input) * fit_near
    scaled_far: fit_far / sqrt(magnitude)
    # The exponential overflows before the result does.
    half: exp(0.5 * magnitude)
  formula: where(magnitude < 8, near, half * scaled_far * half)
  backward:
    input: grad * i1(input)
  numpy: scipy.special.i0(input)
  domain: &both_ranges [-10, 10]

- op: i0e
  args: (Tensor input)
  doc: Computes `exp(-abs(input)) * i0(input)` without overflow.
  names: [special.i0e]
  let: *order_0
  formula: where(magnitude < 8, near * exp(-magnitude), scaled_far)
  variants: [out]
  backward:
    # The terms nearly cancel, so a result that was rounded to 16 bits would not do.
    input: grad * (i1e(input) - sign(input) * i0e(input))
  numpy: scipy.special.i0e(input)
  domain: *both_ranges

- op: i1
  args: (Tensor input)
  doc: The modified Bessel function of the first kind and order 1.
  names: [special.i1, special.modified_bessel_i1]
  let: &order_1
    magnitude: abs(input)
    fit_near: >-
      polynomial(square(input), 0.0625, 0.002604166666666674, 5.425347222221347e-05, 6.781684027817674e-07,
      5.651403355547039e-09, 3.363930582268695e-11, 1.5017546038376779e-13, 5.214432925812451e-16,
      1.448423696086384e-18, 3.2927376078777625e-21, 6.2187753328157676e-24, 1.0206741452384904e-26,
      1.1861434651130344e-29, 2.546928249318259e-32)
    fit_far: >-
      polynomial(16 / magnitude - 1, 0.38939845902587233, -0.009749577193235635, -0.00021923576383169613,
      -1.5038547209502827e-05, -1.8349102370218278e-06, -3.4838534378279773e-07, -1.0001093902564617e-07,
      -4.313196510753851e-08, -2.3392644317941118e-08, -8.409180908819364e-09, 6.84079500757335e-09,
      1.3958547296525965e-08, 5.591461666371408e-09, -7.4444338750271705e-09, -6.9802743447494505e-09,
      3.086876887286351e-09, 4.806318992948558e-09, -1.0594465924405164e-09, -2.2938162746832493e-09,
      2.634042330000898e-10, 6.90366641889005e-10, -3.3653655928519076e-11, -9.72799165959369e-11)
    near: input * (0.5 + square(input) * fit_near)
    scaled_far: copysign(fit_far / sqrt(magnitude), input)
    half: exp(0.5 * magnitude)
    is_tiny: magnitude < 1e-18
    divisor: where(is_tiny, 1, input)
  formula: where(magnitude < 8, near, half * scaled_far * half)
  variants: [out]
  backward:
    input: grad * (i0(input) - where(is_tiny, 0.5, i1(input) / divisor))
  numpy: scipy.special.i1(input)
  domain: *both_ranges

- op: i1e
  args: (Tensor input)
  doc: Computes `exp(-abs(input)) * i1(input)` without overflow.
  names: [special.i1e]
  let: *order_1
  formula: where(magnitude < 8, near * exp(-magnitude), scaled_far)
  variants: [out]
  backward:
    input: grad * (i0e(input) - sign(input) * i1e(input) - where(is_tiny, 0.5, i1e(input) / divisor))
  numpy: scipy.special.i1e(input)
  domain: *both_ranges
