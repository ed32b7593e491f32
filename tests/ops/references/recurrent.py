"""References for recurrent layers."""

import numpy as np
from scipy.special import expit


def lstm(gates, hidden, cell, weight, reverse):
    hiddens, cells = np.zeros((2, *gates.shape[:2], weight.shape[1]))
    for step in range(len(gates))[:: -1 if reverse else 1]:
        admit, keep, candidate, emit = np.split(gates[step] + hidden @ weight.T, 4, axis=1)
        cells[step] = cell = expit(keep) * cell + expit(admit) * np.tanh(candidate)
        hiddens[step] = hidden = expit(emit) * np.tanh(cell)
    return hiddens, cells
