"""NumPy's functions that give another view of an array, with the layout that its type has in Numba."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import TraceError
from .arrays import Array, Choice, View, packed_strides
from .creation import packed_copy, reshape
from .elements import as_array, is_array
from .inputs import Input
from .kinds import Value, unexpected
from .lifting import AnyArray
from .rows import Rows
from .shapes import axis_among
from .state import UNTAKEN
from .tracer import Tracer


def _viewed(a: Value) -> AnyArray:
    if not is_array(a):
        raise unexpected("an array", a)
    return a


def _each_view(array: Array, change: Callable[[View], Array]) -> Array:
    if isinstance(array, Choice):
        return replace(array, yes=_each_view(array.yes, change), no=_each_view(array.no, change))
    (view,) = array.views()
    return change(view)


def _flip(tracer: Tracer, m: Value) -> AnyArray:
    array = _viewed(m)
    return array.part((slice(None, None, -1),) * len(array.shape))


def _expand_dims(tracer: Tracer, a: Value, axis: Value) -> AnyArray:
    array = _viewed(a)
    expanded = array.part((*[slice(None)] * axis_among(tracer.state, axis, len(array.shape) + 1), None))
    if len(array.shape) < 2 or isinstance(expanded, Rows):
        return replace(expanded, layout="A") if isinstance(expanded, Rows) and array.shape[1:] else expanded
    return _each_view(expanded, lambda view: replace(view, layout="A", keys=None))


def _at_least(axes: int) -> Callable[..., Value]:
    def widened(a: Value) -> Value:
        if not is_array(a):
            raise TraceError("Numba takes only arrays here: for a number, write np.array([x])")
        missing = axes - len(a.shape)
        return a.part((None,) * missing) if missing > 0 else a

    def call(tracer: Tracer, first: Value, /, *others: Value) -> Value:
        results = tuple(widened(each) for each in (first, *others))
        return results if others else results[0]

    return call


def _transpose(tracer: Tracer, a: Value, axes: Value = None) -> AnyArray:
    state, array = tracer.state, a if is_array(a) else as_array(tracer.state, a)
    count = len(array.shape)
    if axes is None or state.mask is UNTAKEN:
        return array.transposed()
    order = [axis_among(state, axis, count) for axis in (axes if isinstance(axes, tuple) else (axes,))]
    if sorted(order) != list(range(count)):
        raise TraceError(f"expected each of the array's {count} axes once")

    def permuted(view: View) -> View:
        shape, strides = (tuple(each[axis] for axis in order) for each in (view.shape, view.strides))
        return replace(view, shape=shape, strides=strides, layout="A", keys=None)

    if not isinstance(axes, tuple):
        return array
    if isinstance(array, Rows):
        return replace(array, axes=tuple(array.axes[axis] for axis in order), layout="A", is_whole=False)
    return _each_view(array, permuted)


def _is_contiguous(view: View) -> bool:
    """Numba overlooks an axis of length 1 only at either end."""
    long = [axis for axis, length in enumerate(view.shape) if length > 1]
    between = slice(long[0], long[-1] + 1) if long else slice(0)
    return view.strides[between] == packed_strides(view.shape)[between]


def _ascontiguousarray(tracer: Tracer, a: Value) -> Value:
    """Unlike `ravel`, it looks at the strides where the type does not tell, and gives a view if it can."""

    def packed(view: View) -> Array:
        if view.layout == "F" or not _is_contiguous(view):
            return packed_copy(tracer, view)
        if isinstance(view.storage, Input):  # an argument with other strides would be copied
            view.storage.root.raveled = True
        return view if view.layout == "C" else replace(view, strides=packed_strides(view.shape), layout="C", keys=None)

    if tracer.state.mask is UNTAKEN and is_array(a) and a.shape:
        return a
    if isinstance(a, Rows) and a.is_whole:
        a.storage.root.raveled = True
        return a
    array = as_array(tracer.state, a)
    return _each_view(array, packed) if array.shape else reshape(tracer, array, 1)


METHODS: dict[str, Callable[..., Value]] = {
    "transpose": lambda tracer, a, *axes: _transpose(tracer, a, axes[0] if len(axes) == 1 else axes or None),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "flip": _flip,
    "expand_dims": _expand_dims,
    "atleast_1d": _at_least(1),
    "atleast_2d": _at_least(2),
    "transpose": _transpose,
    "ascontiguousarray": _ascontiguousarray,
}
