"""Numbers such as −9999 that stand for a missing value."""

import numpy as np

_NINES = [10.0**digits - 1 for digits in range(2, 13)]
_CODES = [sign * (nines + tenths) for nines in _NINES for sign in (1, -1) for tenths in (0, 0.9)]
_CODES += [-111_111_111.0 * digit for digit in (2, 3, 5, 6, 8)]  # the US Census Bureau's
_CODES += [-32_768.0, -2_147_483_648.0]  # the least integers, and so rasters' "no data"
_FAR = 5  # ranges of the other values


def may_hold_codes(values: np.ndarray) -> np.ndarray:
    """The mask of the columns of (rows, columns) `values` whose least or greatest is a code."""
    return _is_code(np.fmin.reduce(values)) | _is_code(np.fmax.reduce(values))


def _is_code(values: np.ndarray) -> np.ndarray:
    return np.isin(values, np.array(_CODES, values.dtype)) | (
        np.isfinite(values) & (np.abs(values) > 1e30)
    )


def gap_codes(values: np.ndarray) -> np.ndarray:
    """The mask of the values of one column that are a known code and cannot be true.

    A code cannot be true if it lies far outside the other values, or is their only negative one.
    """
    is_code = _is_code(values)
    others = values[~is_code & np.isfinite(values)]
    if not is_code.any() or len(set(others[:1000])) < 5:
        return is_code & (values < -1e8)
    low, high = others.min(), others.max()
    reach = _FAR * (high - low)
    is_far = (values < low - reach) | ((values > high + reach) & (values > 100))
    return is_code & (is_far | ((values < 0) & (low >= 0)))
