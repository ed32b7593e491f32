"""References for elementwise and special functions."""

import numpy as np
import scipy.special


def divide_rounded(a, b, mode):
    if mode == "floor":
        return a // b
    return np.trunc(a / b).astype(np.result_type(a, b))


def hurwitz_zeta(s, q):
    """SciPy's, with the limits at infinity that it leaves as NaN, and with NaN for a power that has no parity."""
    limit = np.where(np.isposinf(s), np.power(np.abs(q), -np.inf), 0)
    values = np.where((s > 1) & (q > 0) & (np.isinf(s) | np.isinf(q)), limit, scipy.special.zeta(s, q))
    return np.where(np.isnan(s) | (np.isinf(s) & (q < 0) & (q != np.floor(q))), np.nan, values)
