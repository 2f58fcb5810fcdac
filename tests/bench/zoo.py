"""Writes the benchmark's float models and their samples, in TensorFlow's environment: zoo.py FOLDER NAME...

The weights are random, so the models tell of speed and of nothing else.
"""

import os
import sys
from pathlib import Path

os.environ.update(TF_USE_LEGACY_KERAS="1", TF_CPP_MIN_LOG_LEVEL="3")

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers


def encoder():
    """Four transformer blocks on 128 tokens of width 256."""
    tokens = keras.Input((128, 256), batch_size=1)
    stream = tokens
    for _ in range(4):
        normal = layers.LayerNormalization()(stream)
        stream += layers.MultiHeadAttention(num_heads=4, key_dim=64)(normal, normal)
        hidden = layers.Dense(1024, activation="gelu")(layers.LayerNormalization()(stream))
        stream += layers.Dense(256)(hidden)
    pooled = layers.GlobalAveragePooling1D()(stream)
    return keras.Model(tokens, layers.Dense(10)(pooled))


def unet():
    """Three levels, on 128x128 pixels."""

    def convolved(features, width):
        return layers.Conv2D(width, 3, padding="same", activation="relu")(features)

    def level(features, width):
        kept = convolved(features, width)
        below = layers.MaxPooling2D()(kept)
        if width < 64:
            below = level(below, 2 * width)
        raised = layers.Conv2DTranspose(width, 2, strides=2)(below)
        return convolved(layers.Concatenate()([raised, kept]), width)

    image = keras.Input((128, 128, 3), batch_size=1)
    return keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(level(image, 16)))


def classifier(name, **options):
    return lambda: getattr(keras.applications, name)(weights=None, input_shape=(224, 224, 3), **options)


MAKERS = {
    "mobilenet_v2": classifier("MobileNetV2"),
    "mobilenet_v3": classifier("MobileNetV3Small", include_preprocessing=False),
    "encoder": encoder,
    "unet": unet,
    "resnet50": classifier("ResNet50"),
}


def settle_statistics(model, samples):
    """With the statistics that it starts with, a deep untrained network's activations would fade to nothing."""
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(samples[: model.input_shape[0] or 8], training=True)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        keras.utils.set_random_seed(0)
        model = MAKERS[name]()
        samples = np.random.default_rng(0).uniform(-1, 1, (100, *model.input_shape[1:])).astype(np.float32)
        settle_statistics(model, samples)
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
        np.savez(folder / "calib.npz", x=samples)
