"""Holds tqlint's placement of operators on an Ethos-U against the real Vela compiler."""

import functools
import tempfile
from contextlib import nullcontext
from pathlib import Path

import pytest
from command import tqlint
from graphs import parse
from harness import quantize
from layers import Layers
from paths import needs_shared
from placement import CONFIGURATIONS, RefusedError, disagreements, left_on_cpu, operators_in, predicted_on_cpu
from test_whole_models import CORPUS_MODELS, public
from vela_cases import CASES, FATAL


@functools.cache
def side_by_side():
    """All the cases in one model, as Vela is slow to start, and the operators of each."""
    net, operators = Layers(), {}
    for name, (_, build) in CASES.items():
        first = len(net.graph.operators)
        net.ending(build(net))
        operators[name] = {(0, index) for index in range(first, len(net.graph.operators))}
    return net.build(), operators


@functools.cache
def placements(device):
    content, _ = side_by_side()
    return set(predicted_on_cpu(content, device)), left_on_cpu(content, device)


@pytest.mark.parametrize("name", CASES)
def test_each_side_of_each_limit(name):
    operators = side_by_side()[1][name]
    for device in CONFIGURATIONS:
        predicted, observed = (operators & on_cpu for on_cpu in placements(device))
        assert predicted == observed, device
        assert (not observed) == (device in CASES[name][0]), device


@pytest.mark.parametrize("name", FATAL)
@pytest.mark.parametrize("device", ["ethos-u55", "ethos-u85"])
def test_an_error_is_a_model_that_vela_refuses(name, device, tmp_path):
    compiles_for, build = FATAL[name]
    net = Layers()
    net.ending(build(net), net.conv(net.x(1, 4, 4, 4)))
    (tmp_path / "model.tflite").write_bytes(net.build())
    errors = tqlint(tmp_path / "model.tflite", "--target", device).rules("error")
    assert bool(errors) == (device not in compiles_for)
    with nullcontext() if device in compiles_for else pytest.raises(RefusedError):
        left_on_cpu(net.build(), device)


@functools.cache
def quantized(name):
    return quantize(*public(name, 2), "--force", "--allow", "float")[1]


@needs_shared
@pytest.mark.parametrize("device", CONFIGURATIONS)
def test_placement_over_the_corpus(device):
    differing, total = [], 0
    for name in CORPUS_MODELS:
        try:
            differing += [f"{name} {text}" for text in disagreements(quantized(name), device)]
            total += len(operators_in(parse(quantized(name))))
        except RefusedError:
            with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
                Path(file.name).write_bytes(quantized(name))
                assert tqlint(file.name, "--target", device).rules("error"), name
    print(device, total, *differing, sep="\n")
    assert total > 500 and len(differing) <= 0.02 * total, differing
