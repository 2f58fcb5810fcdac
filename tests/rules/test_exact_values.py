import numpy as np
import pytest
from damage_support import Net, assert_flags_heal, normal
from rule_support import fires, silent, snapshot

RULE = "exact-values"


def lookup(rows, dtype="float32"):
    net = Net()
    ids = net.input([1, 8], dtype, name="tokens")
    if dtype == "float32":
        ids = net.layer("CAST", ids, dtype="int32", name="embedding")
    return net.ending(net.dense(net.layer("GATHER", net.real(normal(rows, 4)), ids, shape=[1, 8, 4]), 4))


def tokens(count):
    return ("--data", np.random.default_rng(0).integers(count, size=(200, 8), dtype=np.int32), "--allow", "float")


@pytest.mark.parametrize("count", [100, 5000])
def test_ids_in_a_float_input_are_spoiled_by_a_step_under_or_over_one(count):
    arguments = lookup(count + 1), *tokens(count)
    assert_flags_heal(fires(RULE, *arguments, severity="error"), *arguments)


def test_near_misses():
    assert silent(RULE, lookup(5000, "int32"), *tokens(5000)).status == 0
    assert silent(RULE, lookup(256), *tokens(256)).status == 0  # The step is exactly 1.


def test_text():
    snapshot(RULE, lookup(5001), *tokens(5000))
