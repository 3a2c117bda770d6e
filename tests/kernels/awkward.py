"""One generator of awkward arguments, for any function of the extension."""

import ctypes
import mmap

import numpy as np
from numpy.lib.stride_tricks import as_strided

LIBC = ctypes.CDLL(None)


def _filled(view, array):
    view[...] = array
    return view


def at_guard_page(array, end=True):
    """A copy that ends just before, or starts just after, memory that faults when touched."""
    size = -(-max(array.nbytes, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for offset in (0, mmap.PAGESIZE + size):
        assert LIBC.mprotect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    start = mmap.PAGESIZE + (size - array.nbytes if end else 0)
    return _filled(memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape), array)


def _in_arena(array):
    width = int(np.prod(array.shape[1:]))
    return _filled(np.zeros((len(array), width + 5), array.dtype)[:, 2 : 2 + width].reshape(array.shape), array)


# The same values in another layout: the result must keep its bits.
LAYOUTS = {
    "guard page after": at_guard_page,
    "guard page before": lambda a: at_guard_page(a, end=False),
    "arena": _in_arena,
    "fortran": np.asfortranarray,
    "reversed envs": lambda a: a[::-1].copy()[::-1],
    "all axes reversed": lambda a: np.flip(np.flip(a).copy()),
    "spaced": lambda a: _filled(np.zeros((*a.shape, 2), a.dtype)[..., 0], a),
    "unaligned": lambda a: _filled(np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape), a),
}


def _with_last(array, value, dtype=None):
    array = array.astype(dtype or array.dtype)
    array.flat[-1:] = value
    return array


def _read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


# Other values: the call must match the oracle, or raise with nothing written.
ARRAY_CHANGES = {
    "list": lambda a: a.tolist(),
    "none": lambda a: None,
    "text": lambda a: "array",
    "extra axis": lambda a: a[None],
    "missing axis": lambda a: (
        np.array(a.flat[0] if a.size else 0, a.dtype) if a.ndim == 1 else a.sum(axis=-1).astype(a.dtype)
    ),
    "shorter": lambda a: a[:-1],
    "narrower": lambda a: a[..., :-1],
    "empty": lambda a: a[:0],
    "swapped bytes": lambda a: a.astype(a.dtype.newbyteorder()),
    "read-only": _read_only,
    "zero strides": lambda a: as_strided(a, a.shape, (0,) * a.ndim),
    "overlapping strides": lambda a: as_strided(a, a.shape, (a.itemsize,) * a.ndim) if a.size else a,
    **{
        dtype: lambda a, dtype=dtype: a.astype(dtype)
        for dtype in ("f2", "f4", "f8", "c8", "?", "i1", "u2", "i4", "u8", "O", "m8[s]")
    },
}
INDEX_CHANGES = {
    "huge": lambda a: _with_last(a, 2**62, np.int64),
    "largest unsigned": lambda a: _with_last(a, 2**64 - 1, np.uint64),
    "lowest": lambda a: _with_last(a, -(2**63), np.int64),
    "past 32 bits": lambda a: _with_last(a, 2**32, np.int64),
    "negative": lambda a: _with_last(a, -1, np.int64),
    "a little large": lambda a: _with_last(a, 40),
    "repeated": np.zeros_like,
}
SCALARS = [
    None,
    "1",
    True,
    1.5,
    -1,
    0,
    40,
    2**62,
    -(2**63),
    10**400,
    np.nan,
    np.inf,
    np.uint8(1),
    np.float16(0.5),
    np.ones(2),
    1j,
]
