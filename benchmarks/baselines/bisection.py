"""The gap of a birth-death chain, by bisection on its bidiagonal factor. Usage: STATES UP DOWN"""

import sys

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

n, up, down = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
couplings = np.tile(np.sqrt([up, down]), n - 1)
print(eigvalsh_tridiagonal(np.zeros(2 * n - 1), couplings, select="i", select_range=(n, n))[0] ** 2)
