"""Numbers such as −9999 that stand for a missing value."""

import numpy as np

_NINES = [10.0**digits - 1 for digits in range(2, 13)]
_CODES = [sign * (nines + rest) for nines in _NINES for sign in (1, -1) for rest in (0, 0.9, 0.99)]
_CODES += [-999.25, -7777.0, -8888.0, -9997.0, -9998.0, 1e20]  # of well logs, climate and surveys
_CODES += [-111_111_111.0 * digit for digit in (2, 3, 5, 6, 8)]  # the US Census Bureau's
_CODES += [-32_768.0, -2_147_483_648.0]  # the least integers, and so rasters' "no data"
_FEWEST_OTHERS = 5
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
    if not is_code.any() or len(set(others[:1000])) < _FEWEST_OTHERS:
        return is_code & (values < -1e8)
    low, high = others.min(), others.max()
    reach = _FAR * (high - low)
    is_far = (values < low - reach) | ((values > high + reach) & (values > 100))
    return is_code & (is_far | ((values < 0) & (low >= 0)))


def lone_negative(values: np.ndarray) -> float | None:
    """A whole number such as −1 that is a column's only negative value: a gap, or else true."""
    negatives, others = set(values[values < 0].tolist()), set(values[values >= 0].tolist())
    if len(negatives) == 1 and len(others) >= _FEWEST_OTHERS and min(negatives).is_integer():
        return min(negatives)
    return None
