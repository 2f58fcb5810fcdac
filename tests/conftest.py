"""Keeps the tests' own overhead down."""

import gc
import os

# Each worker has one core, and OpenBLAS's idle threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Parsed models and TensorFlow are many small objects, which the default of 700 has the collector visit again and again.
gc.set_threshold(100_000)
