"""What --fix writes of a recurrent layer for LiteRT."""

import numpy as np
import pytest
from command import tqlint
from deployed import run_deployed, sqnr_db
from graphs import pack, parse, schema
from harness import content_of, quantize
from loops import FORMS, counting_loop, fixture
from paths import FIXTURES
from repairing import operators_of, repair, samples_for

NOT_STATIC = {"CUSTOM", "SHAPE", "FILL", "CAST", "DYNAMIC_UPDATE_SLICE"}


def kept(model, *flags, shape=None, count=24):
    """The report, the file and the samples, once the file is held to the unrolled float model in LiteRT."""
    original = content_of(model)
    samples = samples_for(original, count, shape)
    report, quantized = quantize(original, samples, "--fix", *flags)
    assert quantized, report["findings"]
    operators = operators_of(quantized)
    assert operators["WHILE"] == operators_of(original)["WHILE"] and not NOT_STATIC & operators.keys(), operators
    tensors = [tensor for graph in parse(quantized).subgraphs for tensor in graph.tensors]
    assert all(t.type != schema.TensorType.FLOAT32 and t.shapeSignature is None for t in tensors)

    if shape is None or shape[1] <= 512:
        expected = run_deployed(repair(original, shape).content, samples)
        reported = min(output["sqnr_db"] for output in report["outputs"])
        real = min(map(sqnr_db, expected, run_deployed(quantized, samples)))
        assert real >= max(min(reported, 60) - 3, 20)
    return report, quantized, samples


@pytest.mark.parametrize("name", FORMS)
def test_a_loop_stays_small_and_runs(name):
    assert len(kept(fixture(name))[1]) <= 1.3 * len(fixture(name))


@pytest.mark.parametrize("name", ["gru_backwards_state.keras2_open", "lstm_stacked.keras3_open"])
def test_the_size_does_not_follow_the_length(name):
    short, long = (kept(fixture(f"repairs/{name}"), shape=(1, steps, 3), count=8)[1] for steps in (9, 1000))
    assert abs(len(long) - len(short)) < 200


def test_a_batch_is_kept():
    model = parse(fixture("repairs/lstm_stacked.keras3_open"))
    sequences = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]]
    sequences.shape, sequences.shapeSignature = [3, 5, 3], None
    kept(pack(model))


def test_a_collected_sequence_is_not_rounded_again():
    _, quantized, _ = kept(fixture("repairs/simple_sequences.keras2"))
    body = parse(quantized).subgraphs[2]
    writers = [op for op in body.operators if any(list(body.tensors[i].shape[:1]) in ([5], [6]) for i in op.outputs)]
    assert len(writers) == 2  # The slice and the concatenation.


def test_nothing_is_collected_for_the_last_step_alone():
    assert "CONCATENATION" not in operators_of(kept(fixture("gru/gru_static_tf24"))[1])


def test_a_loop_that_counts_down_and_updates_in_place():
    kept(
        counting_loop(
            5, lambda body, counter: body.op("SUB", [body.constant(4, "int32"), counter], body.tensor("int32"))
        )
    )


def test_a_masked_loop_still_skips_its_masked_steps():
    original = fixture("repairs/gru_masked.keras3")
    samples = samples_for(original, 24)
    for (x,) in samples:
        x[:, [1, 4, 5]] = 0
    _, quantized = quantize(original, samples, "--fix")
    assert operators_of(quantized)["WHILE"] == 1
    assert sqnr_db(run_deployed(original, samples)[0], run_deployed(quantized, samples)[0]) >= 25


def test_an_lstm_keeps_no_state_between_calls():
    _, quantized, samples = kept(fixture("gru/lstm_keras3_static_tf219"))
    first, _, again = np.split(run_deployed(quantized, [samples[0], samples[1], samples[0]])[0], 3)
    np.testing.assert_array_equal(first, again)


@pytest.mark.parametrize("target", ["ethos-u", "edgetpu"])
def test_an_accelerator_gets_the_steps(target):
    original = fixture("gru/gru_static_tf219")
    _, quantized = quantize(original, samples_for(original), "--fix", "--target", target)
    assert "WHILE" not in operators_of(quantized)


def test_an_integer_loop_is_a_finding_only_for_an_accelerator(tmp_path):
    path = tmp_path / "int8.tflite"
    path.write_bytes(kept(fixture("gru/gru_static_tf219"))[1])
    assert tqlint(path).status == tqlint(path, "--target", "micro").status == 0
    assert "rnn-loop" in tqlint(path, "--target", "ethos-u").rules("error")


def test_the_report_and_the_patterns_tell_loops_apart():
    report, quantized, _ = kept(fixture("repairs/gru_bidirectional.keras2"))
    layers = {layer["layer"] for layer in report["layers"] if layer["type"] == "TANH"}
    written = [g.tensors[op.outputs[0]].name.decode() for g in parse(quantized).subgraphs for op in g.operators]
    assert len(layers) == 2 and len(set(written)) == len(written) and not layers & set(written)


def test_a_loop_with_lists_compares_with_what_was_made_of_it(tmp_path):
    name, shape = "repairs/gru_backwards_state.keras2_open", (1, 9, 3)
    report, quantized, samples = kept(fixture(name), shape=shape)
    (tmp_path / "int8.tflite").write_bytes(quantized)
    np.save(tmp_path / "x.npy", np.concatenate([x for (x,) in samples]))
    run = tqlint("compare", FIXTURES / f"{name}.tflite", tmp_path / "int8.tflite", "--data", tmp_path / "x.npy")
    assert run.status == 0
    assert run.report["outputs"][0]["sqnr_db"] == pytest.approx(report["outputs"][0]["sqnr_db"], abs=3)
