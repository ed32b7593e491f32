- op: hamming_window
  args: >-
    (int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *, DType? dtype=None, Device? device=None)
  doc: The window `alpha - beta * cos(2 * pi * n / N)`. A periodic one leaves out the last point of one that is longer.
  composite: hamming_window_composite
  variants: [function, factory]
  numpy: scipy.signal.windows.general_cosine(window_length, [alpha, beta], not periodic)
  samples: &lengths ["8", "5, False, dtype=float64", "1", "0"]

- op: hann_window
  args: (int window_length, bool periodic=True, *, DType? dtype=None, Device? device=None)
  doc: The Hann window.
  composite: hamming_window(window_length, periodic, 0.5, 0.5, dtype=dtype, device=device)
  variants: [function, factory]
  numpy: scipy.signal.windows.hann(window_length, not periodic)
  samples: *lengths

- op: blackman_window
  args: (int window_length, bool periodic=True, *, DType? dtype=None, Device? device=None)
  doc: The Blackman window.
  composite: blackman_window_composite
  variants: [function, factory]
  numpy: scipy.signal.windows.blackman(window_length, not periodic)
  samples: *lengths

- op: bartlett_window
  args: (int window_length, bool periodic=True, *, DType? dtype=None, Device? device=None)
  doc: The triangular window whose ends are zero.
  composite: bartlett_window_composite
  variants: [function, factory]
  numpy: scipy.signal.windows.bartlett(window_length, not periodic)
  samples: *lengths
