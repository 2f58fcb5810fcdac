"""usage: run_task.py TASK MODEL SAMPLES.npy

Runs in .venv-mediapipe. Prints, as JSON, the numbers that a task of MediaPipe gives for each sample, and the labels.
"""

import json
import sys

import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, audio, text, vision
from mediapipe.tasks.python.components.containers.audio_data import AudioData

labels = set()


def image(pixels):
    return mp.Image(mp.ImageFormat.SRGB, pixels)


def scores(result):
    categories = [each for head in result.classifications for each in sorted(head.categories, key=lambda c: c.index)]
    labels.update(each.category_name for each in categories if each.category_name)
    return [each.score for each in categories]


def best_box(result):
    best = max(result.detections, key=lambda found: found.categories[0].score)
    return [best.categories[0].score, best.bounding_box.width / 100]


ANSWERS = {
    "ImageClassifier": (vision, lambda task, x: scores(task.classify(image(x)))),
    "ImageEmbedder": (vision, lambda task, x: task.embed(image(x)).embeddings[0].embedding),
    "ImageSegmenter": (
        vision,
        lambda task, x: [m.numpy_view().copy() for m in task.segment(image(x)).confidence_masks],
    ),
    "ObjectDetector": (vision, lambda task, x: best_box(task.detect(image(x)))),
    "AudioClassifier": (audio, lambda task, x: scores(task.classify(AudioData.create_from_array(x, 16000))[0])),
    "TextClassifier": (text, lambda task, x: scores(task.classify(str(x)))),
}

name, model, samples = sys.argv[1:]
module, answer = ANSWERS[name]
options = getattr(module, f"{name}Options")(BaseOptions(model_asset_path=model))
if name.endswith("Classifier"):
    options.score_threshold = -1e9  # Or it leaves out negative scores.
with getattr(module, name).create_from_options(options) as task:
    numbers = [np.ravel(answer(task, sample)).tolist() for sample in np.load(samples)]
print(json.dumps({"numbers": numbers, "labels": sorted(labels)}))
