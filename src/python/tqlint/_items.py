"""Reads one item of a representative dataset as TensorFlow's calibrator would, and mends what has one reading."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tqlint._native import Input, Model
from tqlint._seen import Seen, Severity

Array = NDArray[Any]
Shape = tuple[int, ...]

OPEN = -1
MOST_SHOWN = 3
MOST_REORDERED = 6
NO_SHAPE = "'{}' object has no attribute 'shape'"
WRONG_COUNT = "Invalid input shapes: expected {} items got {} items."
NO_LIST = "You need to provide either a dictionary with input names and values"
WRONG_SHAPE = "Cannot set tensor: Dimension mismatch"
NO_BATCH_AXIS = "it has no batch axis"
AXES_OF_ONE = "it has too few or too many axes of size 1"


@dataclass(frozen=True)
class Slip:
    rule: str
    cause: str
    explains: str
    input: Input | None = None
    severity: Severity = "error"
    fixable: bool = True


class Unreadable(Exception):
    """A slip after which the item is of no use."""

    def __init__(self, slip: Slip) -> None:
        self.slip = slip


@dataclass(frozen=True)
class Rearranged:
    """An array whose axes were mended, and what was wrong with them."""

    array: Array
    cause: str
    is_transposed: bool = False


@dataclass(frozen=True)
class Batch:
    """An item's samples, where the model is stored with another number of them."""

    input: Input  # The first that holds them.
    count: int
    step: int  # How many the model takes at once.

    def is_thinned(self, room: int) -> bool:
        """Whether only some of the samples are kept. Those of a fixed batch stay together."""
        return self.count > room and self.step == 1


@dataclass
class Item:
    """What an item holds for each input of one signature, and the code that would yield it properly."""

    inputs: list[Input]
    has_signatures: bool  # Whether the model has several.
    arrays: list[Array] | None = None
    slips: list[Slip] = field(default_factory=list)
    preamble: list[str] = field(default_factory=list)
    expressions: dict[str, str] = field(default_factory=dict)  # By input name, of `{}` for the user's array.
    lists_samples: bool = (
        False  # Whether two arrays can only be samples: no output fits a target, or lists came before.
    )
    batch: Batch | None = None
    sliced: set[str] = field(default_factory=set)  # By name. The other inputs go whole with each slice of the batch.

    def wrap(self, wanted: Input, code: str) -> None:
        self.expressions[wanted.name] = code.format(self.expressions.get(wanted.name, "{}"))

    def slice(self, wanted: Input, step: int) -> None:
        self.wrap(wanted, f"{{}}[i:i + {step}]")
        self.sliced.add(wanted.name)

    def variables(self) -> list[str]:
        return ["x"] if len(self.inputs) == 1 else [f"x{n + 1}" for n in range(len(self.inputs))]

    def corrected_code(self) -> str:
        names = self.variables()
        values = [self.expressions.get(one.name, "{}").format(x) for one, x in zip(self.inputs, names, strict=True)]
        item = f"[{', '.join(values)}]"
        # TensorFlow may have put several inputs in any order, so their names are safer.
        if self.has_signatures or (len(values) > 1 and self.inputs[0].signature):
            pairs = (f"{one.name!r}: {value}" for one, value in zip(self.inputs, values, strict=True))
            item = "{" + ", ".join(pairs) + "}"
        if self.has_signatures:
            item = f"{self.inputs[0].signature!r}, {item}"
        lines = [f"yield {item}"]
        if self.batch:
            x, step = names[self.inputs.index(self.batch.input)], self.batch.step
            starts = f"len({x})" if step == 1 else f"0, len({x}) - {step - 1}, {step}"
            lines = [f"for i in range({starts}):", f"    yield {item}"]
        return "\n".join(f"  {line}" for line in self.preamble + lines)

    def finding(self, slip: Slip, yielded: Any, which: str) -> Seen:
        wanted = ", ".join(f"{one.dtype} {shape_text(one.shape)} for {one.name!r}" for one in self.inputs)
        return Seen(
            rule=slip.rule,
            severity=slip.severity,
            message=f"{which} is {describe(yielded)}, where the model wants [{wanted}]: {slip.cause}",
            help=f"In the generator, write:\n{self.corrected_code()}",
            explains=(slip.explains,),
            input=slip.input,
            fixable=slip.fixable,
        )


def shape_text(shape: Sequence[int]) -> str:
    return "[" + ",".join("?" if size == OPEN else str(size) for size in shape) + "]"


def describe(value: Any, depth: int = 0) -> str:
    """A value's structure, with the type and shape of each array in it."""
    if is_array(value):
        return f"{np.asarray(value).dtype.name} {shape_text(np.shape(value))}"
    if isinstance(value, str):
        return repr(value[:40])
    if depth > 1 or not isinstance(value, Mapping | list | tuple):
        return "None" if value is None else f"a Python {type(value).__name__}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {describe(part, depth + 1)}" for key, part in value.items()) + "}"
    parts = [describe(part, depth + 1) for part in value[:MOST_SHOWN]]
    text = ", ".join(parts) if len(value) <= MOST_SHOWN else f"{parts[0]}, and {len(value) - 1} more"
    return f"[{text}]" if isinstance(value, list) else f"({text})"


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "__array__")


def is_flat(wanted: Input) -> bool:
    """Whether the input is a scalar or a vector, whose shape shows no batch axis."""
    return len(wanted.shape) <= 1


def batch_size(wanted: Input) -> int:
    return max(wanted.shape[0], 1)


def fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    return len(shape) == len(wanted) and all(want in (OPEN, size) for size, want in zip(shape, wanted, strict=True))


class ItemReader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._signatures: dict[str, list[Input]] = {}
        self._survivals: dict[tuple[Input, Shape], bool] = {}
        self._lists_samples = model.output_sizes.isdisjoint(
            math.prod(max(size, 1) for size in wanted.shape) for wanted in model.inputs
        )
        for wanted in model.inputs:
            self._signatures.setdefault(wanted.signature, []).append(wanted)

    def _blank(self) -> Item:
        return Item(next(iter(self._signatures.values())), len(self._signatures) > 1)

    def usual_code(self) -> str:
        """How to yield one sample, for when there is no item to correct."""
        item = self._blank()
        for wanted in item.inputs:
            item.wrap(wanted, f"np.asarray({'{}' if is_flat(wanted) else '{}[None]'}, np.{wanted.dtype})")
        return item.corrected_code()

    def read(self, yielded: Any) -> Item:
        item = self._blank()
        item.lists_samples = self._lists_samples
        try:
            item.arrays = self._arrays(self._values(yielded, item), item)
        except Unreadable as unreadable:
            item.slips.append(unreadable.slip)
        self._lists_samples = item.lists_samples
        return item

    def _values(self, yielded: Any, item: Item) -> list[Any]:
        """One value for each input."""
        if isinstance(yielded, tuple) and [type(part) for part in yielded] == [str, dict]:
            key, yielded = yielded
            if key not in self._signatures:
                raise _unreadable(f"the model has no signature {key!r}", "Invalid signature_key provided.")
            item.inputs = self._signatures[key]
        elif isinstance(yielded, Mapping) and item.has_signatures:
            raise _unreadable("it does not say which signature it is for", "SignatureDef signature_key is None")
        return _unpack(yielded, item)

    def _arrays(self, values: list[Any], item: Item) -> list[Array]:
        arrays: dict[int, Array] = {}
        # The flat inputs come last, since the others tell whether there is a batch.
        for n, wanted in sorted(enumerate(item.inputs), key=lambda pair: is_flat(pair[1])):
            shaped = self._shaped_flat if is_flat(wanted) else self._shaped
            arrays[n] = _cast(shaped(_numbers(values[n], wanted, item), wanted, item), wanted, item)
        _check_remainder(item)
        return [arrays[n] for n in sorted(arrays)]

    def _shaped(self, array: Array, wanted: Input, item: Item) -> Array:
        """The array with a batch axis, of any size, and then the input's own axes."""
        if not fits(array.shape[1:], wanted.shape[1:]):
            array = self._noted(_rearranged(array, wanted, item), array.shape, wanted, item)
        if len(array) != batch_size(wanted):
            item.slips.append(_batch_slip(len(array), wanted))
            item.batch = item.batch or Batch(wanted, len(array), batch_size(wanted))
            item.slice(wanted, batch_size(wanted))
        return array

    def _shaped_flat(self, array: Array, wanted: Input, item: Item) -> Array:
        """The array for a scalar or a vector: whole, or with a value for each sample of the item's batch."""
        batch = item.batch
        is_sliced = batch is not None and array.size == batch.count and fits((batch.step,), wanted.shape)
        shape = (OPEN,) if is_sliced else tuple(wanted.shape)
        if not fits(array.shape, shape):
            array = self._noted(_flattened(array, shape, wanted, item), array.shape, wanted, item)
        if batch and is_sliced:
            if not fits(array.shape, wanted.shape):
                item.slips.append(_batch_slip(len(array), wanted))
            item.slice(wanted, batch.step)
        return array

    def _noted(self, mended: Rearranged, given: Shape, wanted: Input, item: Item) -> Array:
        # A model that starts by reshaping takes the same values in any axes.
        if not mended.is_transposed and self._survives(wanted, given):
            cause = f"{mended.cause}. This model happens to take that in TensorFlow 2, but 1.x fails"
            item.slips.append(Slip("calib-shape", cause, WRONG_SHAPE, wanted, "warning"))
        else:
            item.slips.append(Slip("calib-shape", mended.cause, WRONG_SHAPE, wanted))
        return mended.array

    def _survives(self, wanted: Input, shape: Shape) -> bool:
        if (wanted, shape) not in self._survivals:
            self._survivals[wanted, shape] = self._model.survives_resizing(wanted, shape)
        return self._survivals[wanted, shape]


def _unreadable(cause: str, explains: str) -> Unreadable:
    return Unreadable(Slip("generator-item", cause, explains, fixable=False))


def _unpack(yielded: Any, item: Item) -> list[Any]:
    count = len(item.inputs)

    def slip(cause: str, explains: str) -> None:
        if not item.slips:  # What lies inside a wrong wrapping is no second fault.
            item.slips.append(Slip("generator-item", cause, explains))

    if isinstance(yielded, Mapping):
        return _by_name(yielded, item)
    if is_array(yielded) and count == 1:
        slip("it has no list round it", NO_LIST)
        return [yielded]
    if not isinstance(yielded, list | tuple):
        raise _unreadable("an item is a list with an array for each input, or a dict of them", NO_LIST)

    explains = WRONG_COUNT.format(count, len(yielded)) if isinstance(yielded, list) else NO_LIST
    if len(yielded) == 1 and isinstance(yielded[0], tuple) and _is_labelled(yielded[0], count):
        yielded, explains = yielded[0], NO_SHAPE.format("tuple")
    if _is_labelled(yielded, count):
        slip("it holds a label as well as the sample, as the items of a training iterator do", explains)
        names = ", ".join(item.variables())
        keys = [f"pair[0][{one.name!r}]" for one in item.inputs] if isinstance(yielded[0], Mapping) else ["pair[0]"]
        item.preamble.append(f"{names} = {', '.join(keys)}  # without the label")
        return _unpack(yielded[0], item)
    if len(yielded) == count:
        if isinstance(yielded, tuple):
            slip("it is a tuple, which TensorFlow reads as (signature, dict)", explains)
        _check_order(yielded, item.inputs)
        return list(yielded)
    if count == 1 and len(yielded) > 1 and (joined := _joined(yielded, item)):
        slip(joined[1], explains)
        return [joined[0]]
    raise _unreadable(f"it holds {len(yielded)} values for {count} input{'s' * (count != 1)}", explains)


def _check_order(values: Sequence[Any], inputs: list[Input]) -> None:
    def all_fit(order: Sequence[Any]) -> bool:
        return all(fits(value.shape[1:], wanted.shape[1:]) for value, wanted in zip(order, inputs, strict=True))

    if len(inputs) > MOST_REORDERED or not all(map(is_array, values)) or all_fit(values):
        return
    if any(map(all_fit, itertools.permutations(values))):
        cause = "its arrays are in another order than the converted model's inputs, which is "
        cause += ", ".join(repr(wanted.name) for wanted in inputs)
        raise Unreadable(Slip("input-order", cause, WRONG_SHAPE, fixable=False))


def _check_remainder(item: Item) -> None:
    """Samples that are left over join those of the next item, which only inputs with a batch axis can do."""
    batch = item.batch
    if batch is None or batch.count % batch.step == 0:
        return
    for wanted in item.inputs:
        if is_flat(wanted) or wanted.name not in item.sliced:
            slip = _batch_slip(batch.count, batch.input)
            cause = f"{slip.cause}, which leaves a part of a batch to go with {wanted.name!r}"
            raise Unreadable(replace(slip, cause=cause, fixable=False))


def _by_name(yielded: Mapping[Any, Any], item: Item) -> list[Any]:
    if not all(wanted.signature for wanted in item.inputs):
        raise _unreadable("a dict needs a model with a signature, and this has none", "No SignatureDef")
    for wanted in item.inputs:
        if wanted.name not in yielded:
            raise _unreadable(f"it has no key {wanted.name!r}", f"KeyError: {wanted.name!r}")
    return [yielded[wanted.name] for wanted in item.inputs]


def _is_labelled(parts: Sequence[Any], input_count: int) -> bool:
    """Whether this is (sample, label) or (sample, label, weight)."""
    if len(parts) not in (2, 3):
        return False
    if input_count > 1:
        return (
            isinstance(parts[0], Mapping | list | tuple)
            and len(parts[0]) == input_count
            and all(map(is_array, parts[0].values() if isinstance(parts[0], Mapping) else parts[0]))
        )
    if not is_array(parts[0]):
        return isinstance(parts[0], Mapping)
    return isinstance(parts, tuple) or not is_array(parts[1]) or np.shape(parts[0]) != np.shape(parts[1])


def _joined(parts: Sequence[Any], item: Item) -> tuple[Array, str] | None:
    """Many arrays for one input, as the one that they are slices of, with the cause."""
    if not all(map(is_array, parts)) or len({np.shape(part) for part in parts}) > 1:
        return None
    wanted, stacked = item.inputs[0].shape, np.stack(parts)
    step = [size for size in stacked.shape[1:] if size != 1]
    if len(wanted) > 1 and wanted[1] in (OPEN, len(parts)) and step == [size for size in wanted[2:] if size != 1]:
        shape = (1, len(parts), *wanted[2:])
        item.preamble.append(f"x = np.reshape(steps, {shape})  # the whole sequence")
        what = "time step" if len(wanted) <= 3 else "row"
        return stacked.reshape(shape), f"it holds an array for each {what}, not for each input"
    for join, joined in ("stack", stacked), ("concatenate", stacked.reshape(-1, *stacked.shape[2:])):
        if fits(joined.shape[1:], wanted[1:]) if len(wanted) > 1 else fits(joined.shape, wanted):
            # A part of one vector is no sample.
            if len(parts) == 2 and not item.lists_samples and (len(wanted) > 1 or fits(np.shape(parts[0]), wanted)):
                raise _two_readings(parts[0], item)
            item.lists_samples = True
            item.preamble.append(f"x = np.{join}(samples)")
            return joined, "it holds an array for each sample, not for each input"
    return None


def _two_readings(first: Array, item: Item) -> Unreadable:
    wanted = item.inputs[0]
    item.preamble.append("x = pair[0]  # without the target; if both are samples, yield each in turn")
    if np.ndim(first) < len(wanted.shape):
        item.wrap(wanted, "{}[None]")
    cause = "its two arrays of one shape may be a sample and its target, as for an autoencoder, or two samples"
    return _unreadable(cause, WRONG_COUNT.format(1, 2))


def _numbers(value: Any, wanted: Input, item: Item) -> Array:
    explains = NO_SHAPE.format(type(value).__name__)
    try:
        array = np.asarray(value)
    except ValueError:
        raise _unreadable(f"the value for {wanted.name!r} is not one array", explains) from None
    if array.dtype.kind not in "biuf":
        raise _unreadable(f"the value for {wanted.name!r} does not hold numbers", "Got value of type STRING")
    if is_array(value):
        return array
    item.wrap(wanted, f"np.array({{}}, np.{wanted.dtype})")
    item.slips.append(Slip("generator-item", f"the value for {wanted.name!r} is not an array", explains))
    return array.astype(wanted.dtype) if wanted.dtype == "float32" else array


def _rearranged(array: Array, wanted: Input, item: Item) -> Rearranged:
    """Mends the axes of an array that is no batch of the input's samples."""
    shape, sample = wanted.shape, wanted.shape[1:]
    if fits(array.shape, sample):
        item.wrap(wanted, "{}[None]")
        return Rearranged(array[None], NO_BATCH_AXIS)
    if len(shape) > 2 and array.ndim in (len(sample), len(shape)):
        batch = array if array.ndim == len(shape) else array[None]
        inner = range(2, len(shape) - 1)
        for order, cause in (
            ((0, *inner, len(sample), 1), "the data is channels first, and the model channels last"),
            ((0, len(sample), 1, *inner), "the data is channels last, and the model channels first"),
        ):
            if fits(batch.transpose(order).shape[1:], sample):
                item.wrap(wanted, f"np.transpose({'{}' if batch is array else '{}[None]'}, {order})")
                cause = cause if len(shape) > 3 else "its last two axes are swapped"
                return Rearranged(batch.transpose(order), cause, is_transposed=True)
    if OPEN not in sample and 0 not in sample:
        kept, wanted_kept = ([size for size in axes if size != 1] for axes in (array.shape, sample))
        if wanted_kept in (kept, kept[1:]):
            item.wrap(wanted, f"np.reshape({{}}, {(-1, *sample)})")
            return Rearranged(array.reshape(-1, *sample), AXES_OF_ONE)
    raise Unreadable(Slip("calib-shape", _misfit(array, wanted, item), WRONG_SHAPE, wanted, fixable=False))


def _flattened(array: Array, shape: Shape, wanted: Input, item: Item) -> Rearranged:
    """Mends the axes of an array that should be a scalar or a vector of this shape."""
    if array.ndim == 0 and fits((1,), shape):
        item.wrap(wanted, "{}[None]")
        return Rearranged(array[None], NO_BATCH_AXIS)
    if sum(size != 1 for size in array.shape) <= 1 and fits((array.size,), shape or (1,)):
        item.wrap(wanted, f"np.reshape({{}}, {shape})")
        return Rearranged(array.reshape(shape), AXES_OF_ONE)
    raise Unreadable(Slip("calib-shape", _misfit(array, wanted, item), WRONG_SHAPE, wanted, fixable=False))


def _misfit(array: Array, wanted: Input, item: Item) -> str:
    """The cause of a shape that only its author can mend, with the likeliest way."""
    sample = wanted.shape[1:]
    if array.ndim == len(wanted.shape) == 4 and array.shape[3] == sample[2] and OPEN not in sample:
        item.wrap(wanted, f"tf.image.resize({{}}, {tuple(sample[:2])})")
        return "the image is of another size"
    single = tuple(wanted.shape) if is_flat(wanted) else (1, *sample)
    if OPEN not in single and array.size == math.prod(single):
        item.wrap(wanted, f"np.reshape({{}}, {single})")
        return "it has the right number of values in other axes, which a reshape mends only if they are in order"
    item.preamble.append(f"# prepare a sample of shape {shape_text(wanted.shape)}, as the application will")
    return f"its shape does not fit {wanted.name!r}"


def _batch_slip(count: int, wanted: Input) -> Slip:
    cause = f"it holds {count:,} sample{'s' * (count != 1)} at once"
    if wanted.shape[0] == OPEN:
        cause += ". TensorFlow 2 takes that, since the batch is open, but 1.x fails"
        return Slip("calib-shape", cause, WRONG_SHAPE, wanted, "warning")
    cause += f", and the batch is fixed at {wanted.shape[0]}"
    return Slip("calib-shape", cause, "num_input_elements != num_output_elements", wanted)


def _cast(array: Array, wanted: Input, item: Item) -> Array:
    given = array.dtype.name
    if given == wanted.dtype or not hasattr(np, wanted.dtype):
        return array
    with np.errstate(all="ignore"):
        cast = array.astype(wanted.dtype)
    cause, fixable = f"it is {given}, and TensorFlow casts nothing", True
    if cast.dtype.kind == "f" and array.dtype.kind != "f":
        cause, fixable = f"{cause}. Whole numbers also suggest that the scaling used in training was left out", False
    elif cast.dtype.kind != "f" and not np.array_equal(cast, array):
        cause, fixable = f"{cause}. Not all of its values are {wanted.dtype} numbers", False
    explains = f"Cannot set tensor: Got value of type {given.upper()} but expected type {wanted.dtype.upper()}"
    item.wrap(wanted, f"np.asarray({{}}, np.{wanted.dtype})")
    item.slips.append(Slip("calib-dtype", cause, explains, wanted, fixable=fixable))
    return cast
