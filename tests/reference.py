"""The paper's dense Gram formulas: slow, plain, and independent of the package."""

import numpy as np


def centred(gram):
    return gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()


def matrix_power(symmetric, power, shift=0.0):
    values, vectors = np.linalg.eigh(symmetric)
    # A square root would lift eigenvalues that are mere rounding to 1e-7.
    values[values < 1e-14 * values.max()] = 0
    return (vectors * (values + shift) ** power) @ vectors.T


def gram_singular_values(gram_x, gram_y, gram_z, epsilon):
    """Singular values of the empirical NCCCO from uncentred Gram matrices; `gram_z` may be None.

    The corrected G̃ is G_Y [I − G_Z (G_Z+mε)^-1] G_X, and each constraint αᵀGα = 1 takes a G^½.
    """
    m = len(gram_x)
    ridge_x, ridge_y, ridge_z = m * np.broadcast_to(epsilon, 3)
    g_x, g_y = centred(gram_x), centred(gram_y)
    middle = np.eye(m)
    if gram_z is not None:
        g_z = centred(gram_z)
        middle -= g_z @ np.linalg.inv(g_z + ridge_z * np.eye(m))
    left = matrix_power(g_y, -0.5, ridge_y) @ matrix_power(g_y, 0.5)
    right = matrix_power(g_x, 0.5) @ matrix_power(g_x, -0.5, ridge_x)
    return np.linalg.svd(left @ middle @ right, compute_uv=False)


def bernoulli_gram(points, scale):
    """scale·Σ_k k^-4·2cos(2πk(x−x′)) in closed form."""
    t = np.abs(points[:, None] - points[None, :]) % 1
    return -scale * (2 * np.pi) ** 4 / 24 * (t**4 - 2 * t**3 + t**2 - 1 / 30)


def table_operator(table, epsilon=0.0):
    """V_ε of a table P[x][y][z] under delta kernels, in the coordinates of the one-hot codings."""
    table = np.array(table) / np.sum(table)
    pairs = table.sum(2).T, table.sum(0), table.sum(1).T
    yx, yz, zx = (pair - np.outer(pair.sum(1), pair.sum(0)) for pair in pairs)

    def whitening(*others):
        margin = table.sum(others)
        values, vectors = np.linalg.eigh(np.diag(margin) - np.outer(margin, margin))
        # The least eigenvalue is that of the constants, where V is zero.
        return (vectors[:, 1:] * (values[1:] + epsilon) ** -0.5) @ vectors[:, 1:].T

    x, y, z = whitening(1, 2), whitening(0, 2), whitening(0, 1)
    return y @ (yx - yz @ z @ z @ zx) @ x
