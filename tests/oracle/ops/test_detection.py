import numpy as np
import pytest
from flatbuffers import flexbuffers
from graphs import Graph
from harness import RefusedError, assert_agrees, invoke, litert, run_ours

SETTINGS = {
    "num_classes": 5,
    "max_detections": 12,
    "max_classes_per_detection": 1,
    "nms_score_threshold": 0.3,
    "nms_iou_threshold": 0.4,
    "y_scale": 10.0,
    "x_scale": 9.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def suppression(boxes, scores, limit, *thresholds):
    graph = Graph()
    inputs = [graph.input(boxes.shape), graph.input(scores.shape), graph.constant(limit, "int32")]
    inputs += [graph.constant(threshold, "float32") for threshold in thresholds]
    is_soft = len(thresholds) == 3
    outputs = [graph.output(dtype) for dtype in (["int32", "float32", "int32"] if is_soft else ["int32", "int32"])]
    graph.op(f"NON_MAX_SUPPRESSION_V{5 if is_soft else 4}", inputs, outputs)
    return graph, [boxes.astype(np.float32), scores.astype(np.float32)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("sigma", [(), (0,), (0.4,)])
def test_non_max_suppression(seed, sigma):
    rng = np.random.default_rng(seed)
    boxes, scores = rng.random((60, 4)), rng.random(60)
    if seed % 2:  # As after quantization: equal scores, and boxes with no area.
        boxes, scores = boxes.round(1), scores.round(1)
    assert_agrees(*suppression(boxes, scores, rng.choice([5, 80]), rng.uniform(0.1, 0.7), 0.2, *sigma))


def test_suppression_of_nothing():
    assert_agrees(*suppression(np.zeros((0, 4)), np.zeros(0), 3, 0.5, 0.2))


@pytest.mark.parametrize(
    ("boxes", "arguments", "message"),
    [
        ((2, 4), (3, 0.5, 0.2), "there are 3 scores"),
        ((3, 3), (3, 0.5, 0.2), "there are 3 scores"),
        ((3, 4), (-1, 0.5, 0.2), "dimension of -1"),
        ((3, 4), (3, [], 0.2), "limit or threshold"),
        ((3, 4), (3, 0.5), "takes 5 or 6"),
        ((3, 4), (3, 0.5, 0.2, -1), "sigma is negative"),
    ],
)
def test_malformed_suppression(boxes, arguments, message):
    with pytest.raises(RefusedError, match=message):
        run_ours(*suppression(np.ones(boxes), np.ones(3), *arguments))


def postprocess(seed=0, dtype="float32", *, values=4, columns=6, anchors=90, stored=None, **settings):
    rng, graph = np.random.default_rng(seed), Graph()

    def prepared(reals, scale, zero_point):
        if dtype == "float32":
            return reals.astype(dtype), None
        return np.clip(reals / scale + zero_point, 0, 255).astype(dtype), (scale, zero_point)

    encodings, encodings_scale = prepared(rng.standard_normal((1, 90, values)), 0.03, 120)
    scores, scores_scale = prepared(rng.random((1, 90, columns)), 1 / 16, 0)
    priors, priors_scale = prepared(rng.uniform(0.2, 0.8, (anchors, 4)), 0.004, 0)
    inputs = [
        graph.input(encodings.shape, dtype, encodings_scale),
        graph.input(scores.shape, dtype, scores_scale),
        graph.constant(priors, dtype, priors_scale),
    ]
    stored = flexbuffers.Dumps(SETTINGS | settings) if stored is None else stored
    graph.op("TFLite_Detection_PostProcess", inputs, [graph.output() for _ in range(4)], custom_options=stored)
    return graph, [encodings, scores]


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"values": 10, "columns": 5},
        {"max_classes_per_detection": 3},
        {"max_detections": 100, "nms_iou_threshold": 0.1},
        {"use_regular_nms": True},
        {"use_regular_nms": True, "detections_per_class": 2},
        {"use_regular_nms": True, "max_detections": 300, "columns": 5},
    ],
    ids=str,
)
def test_postprocess(dtype, variant):
    graph, inputs = postprocess(len(str(variant)), dtype, **variant)
    interpreter = litert(graph)
    invoke(interpreter, inputs)
    ours = run_ours(graph, inputs)
    *tables, count = graph.graph.outputs
    assert ours[count] == interpreter.get_tensor(count) > 0
    rows = int(ours[count][0]) * variant.get("max_classes_per_detection", 1)
    for index in tables:  # LiteRT may leave the other rows unwritten.
        theirs = interpreter.get_tensor(index)
        assert ours[index].shape == theirs.shape
        np.testing.assert_allclose(ours[index][:, :rows], theirs[:, :rows], rtol=0, atol=1e-6)
        assert not ours[index][:, rows:].any()


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"dtype": "int8"}, "must be float32 or uint8"),
        ({"values": 3}, "4 or more values"),
        ({"columns": 4}, "5 classes"),
        ({"columns": 7}, "5 classes"),
        ({"anchors": 89}, "anchors have shape"),
        ({"num_classes": 0}, "num_classes is 0"),
        ({"max_detections": -1}, "max_detections is -1"),
        ({"max_classes_per_detection": 0}, "max_classes_per_detection is 0"),
        ({"nms_iou_threshold": 0.0}, "nms_iou_threshold is 0"),
        ({"stored": b""}, "not a FlexBuffers map"),
        ({"stored": flexbuffers.Dumps([1, 2])}, "not a FlexBuffers map"),
    ],
    ids=str,
)
def test_malformed_postprocess(variant, message):
    with pytest.raises(RefusedError, match=message):
        run_ours(*postprocess(**variant))


def test_damaged_options_never_crash():
    sound = flexbuffers.Dumps(SETTINGS)
    for position in range(len(sound) - 100, len(sound)):
        damaged = bytearray(sound)
        damaged[position] ^= 0x2D
        with pytest.raises(RefusedError):  # If not for its options, then for its anchors, which are checked later.
            run_ours(*postprocess(stored=damaged, anchors=89))
