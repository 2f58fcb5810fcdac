"""TensorList operators. LiteRT's package has no kernels for them, so NumPy and an unrolled twin are the judges."""

import numpy as np
import pytest
from graphs import Graph, random_values, schema
from harness import RefusedError, invoke, litert, run_ours
from paths import SHARED, needs_shared

X = random_values(np.random.default_rng(0), [3, 2])
ZEROS = np.zeros(2, "float32")


class Lists:
    """A model with the input X, made of list operators whose integer operands are given as values."""

    def __init__(self, prefix="Flex"):
        self.graph, self.prefix = Graph(), prefix
        self.x = self.graph.input(X.shape)

    def ints(self, values):
        return self.graph.constant(values, "int32")

    def op(self, name, *inputs, gives=schema.TensorType.VARIANT):
        return self.graph.op(self.prefix + name, inputs, self.graph.tensor(gives))

    def of_x(self):
        return self.op("TensorListFromTensor", self.x, self.ints([-1]))

    def item(self, items, index):
        return self.op("TensorListGetItem", items, self.ints(index), self.ints(-1), gives="float32")

    def stack(self, items, gives="float32"):
        return self.op("TensorListStack", items, self.ints(-1), gives=gives)

    def run(self, *tensors):
        self.graph.graph.outputs = list(tensors)
        values = run_ours(self.graph, [X])
        return [values[tensor] for tensor in tensors]


@pytest.mark.parametrize("prefix", ["Flex", ""])
def test_setting_an_item_leaves_the_old_list_alone(prefix):
    m = Lists(prefix)
    before = m.of_x()
    after = m.op("TensorListSetItem", before, m.ints(0), m.item(before, 2))
    np.testing.assert_array_equal(m.run(m.stack(after), m.stack(before)), [X[[2, 1, 2]], X])


def test_items_that_were_never_set_are_zeros():
    m = Lists()
    reserved = m.op("TensorListReserve", m.ints([-1]), m.ints(3))
    items = m.op("TensorListSetItem", reserved, m.ints(1), m.item(m.of_x(), 0))
    stacked, unset = m.run(m.stack(items), m.item(items, 2))
    np.testing.assert_array_equal(stacked, [ZEROS, X[0], ZEROS])
    np.testing.assert_array_equal(unset, ZEROS)


def test_lists_grow_and_shrink():
    m = Lists()
    pushed = m.op("TensorListPushBack", m.op("EmptyTensorList", m.ints(-1), m.ints(-1)), m.x)
    shorter = m.op("TensorListResize", m.of_x(), m.ints(2))
    longer = m.op("TensorListSetItem", shorter, m.ints(4), m.item(shorter, 0))
    one, two, length = m.run(m.stack(pushed), m.stack(shorter), m.op("TensorListLength", longer, gives="int32"))
    np.testing.assert_array_equal(one, X[None])
    np.testing.assert_array_equal(two, X[:2])
    assert length == 5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda m: m.item(m.of_x(), 3), "item 3 is asked of a list of 3"),
        (lambda m: m.item(m.of_x(), -1), "must not be negative"),
        (lambda m: m.stack(m.of_x(), gives="int8"), "holds float32, but is read as int8"),
        (lambda m: m.stack(m.op("TensorListPushBack", m.of_x(), m.x)), r"items have shape \[-1\], not \[3,2\]"),
        (lambda m: m.stack(m.op("TensorListReserve", m.ints([-1]), m.ints(2))), "shape is not stated in full"),
        (lambda m: m.stack(m.op("TensorListReserve", m.ints([1]), m.ints(2**31 - 1))), "lists of under"),
        (lambda m: m.stack(m.x), "no kernel takes float32"),
    ],
)
def test_misuse_is_refused(make, message):
    m = Lists()
    with pytest.raises(RefusedError, match=message):
        m.run(make(m))


@needs_shared
@pytest.mark.parametrize("name", ["gru_flex_tf219", "gru_static_tf219", "gru_static_tf24", "gru_dynamic_tf24"])
def test_a_keras_gru_equals_its_unrolled_twin(name):
    folder = SHARED / "cases/gru"
    content, twin = (
        (folder / f"{name}.tflite").read_bytes(),
        litert((folder / "gru_unrolled_tf219.tflite").read_bytes()),
    )
    output = schema.ModelT.InitFromPackedBuf(content, 0).subgraphs[0].outputs[0]
    for sample in np.load(folder / "samples.npy")[:3]:
        invoke(twin, [sample[None]])
        expected = twin.get_tensor(twin.get_output_details()[0]["index"])
        np.testing.assert_allclose(run_ours(content, [sample[None]])[output], expected, atol=1e-5)
