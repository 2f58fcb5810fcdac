"""Loads .h5 and .keras files, but none that would run code of its own.

Keras's safe mode does not cover .h5 files, and older releases import whatever module a file names. So the
file's description of the model is read first, as plain JSON, and all that it names must be a part of Keras.
"""

import importlib
import importlib.util
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any

from tqlint._errors import Error

CLASSES_WITH_CODE = {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
MODEL_MODULES = re.compile(
    r"builtins|(tf_)?keras(\.src)?((\.legacy)?\.(activations|backend|constraints|dtype_policies|engine|initializers"
    r"|layers|mixed_precision|models|ops|regularizers)(\.\w+)*)?"
)
# Keras 2 stores a call of a TensorFlow function by its name, which could as well be one that writes files.
ARITHMETIC = re.compile(
    r"(compat\.v1\.)?((__operators__|dtypes|image|linalg|math|nn|signal)\.\w+|broadcast_to|cast|clip_by_value|concat"
    r"|convert_to_tensor|einsum|expand_dims|fill|gather(_nd)?|identity|norm|one_hot|(ones|zeros)(_like)?|pad|range"
    r"|repeat|reshape|reverse|roll|shape|size|slice|split|squeeze|stack|stop_gradient|strided_slice|tensordot|tile"
    r"|transpose|unstack|where)"
)


def load_keras_file(path: str) -> Any:
    with open(path, "rb") as file:
        is_archive = file.read(2) == b"PK"
    try:
        version, config = _read_archive(path) if is_archive else _read_hdf5(path)
        code = next(_code_in(config), None)
    except (OSError, KeyError, ValueError, RecursionError, zipfile.BadZipFile) as error:
        raise Error(f"{path}: this Keras file cannot be read: {error}") from error
    if code:
        raise Error(
            f"{path}: it holds {code}, and loading that would run code from the file. If you trust it, load it "
            "yourself and pass the model to tqlint.check"
        )

    is_keras_2 = version.startswith("2.") and importlib.util.find_spec("tf_keras") is not None
    keras = importlib.import_module("tf_keras" if is_keras_2 else "keras")
    suffix = ".keras" if is_archive else ".h5"
    try:
        with tempfile.TemporaryDirectory() as folder:
            # Keras goes by the extension, and must read the file as the kind that was vetted.
            named = path if path.endswith(suffix) else shutil.copyfile(path, f"{folder}/model{suffix}")
            return keras.models.load_model(named, compile=False, safe_mode=True)
    except Exception as error:
        hint = " Files of Keras 2 need: pip install tf-keras." if version.startswith("2.") and not is_keras_2 else ""
        cause = str(error).strip().partition("\n")[0][:200]
        raise Error(
            f"{path}: Keras {keras.__version__} cannot load it ({cause}).{hint} If it has layers of your own, load it "
            "yourself and pass the model to tqlint.check"
        ) from error


def _read_archive(path: str) -> tuple[str, Any]:
    with zipfile.ZipFile(path) as archive:
        if "model.weights.npz" in archive.namelist():
            raise ValueError("its weights are in an .npz file, which Keras may unpickle")
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        return str(version), json.loads(archive.read("config.json"))


def _read_hdf5(path: str) -> tuple[str, Any]:
    with importlib.import_module("h5py").File(path, "r") as file:
        if "model_config" not in file.attrs:
            raise ValueError("it holds no model, though perhaps its weights; save it with model.save")
        version = file.attrs.get("keras_version", "")
        return version.decode() if isinstance(version, bytes) else str(version), json.loads(file.attrs["model_config"])


def _code_in(node: Any) -> Iterator[str]:
    """Each part of a model's description that is code, or names some."""
    if isinstance(node, dict):
        kind, module, config = (node.get(key) for key in ("class_name", "module", "config"))
        if isinstance(kind, str) and kind in CLASSES_WITH_CODE:
            yield f"a {kind.strip('_').removesuffix('Layer')} layer"
        elif module and not MODEL_MODULES.fullmatch(str(module)):
            yield f"{kind!r} from the module {module!r}"
        elif kind == "function" and not str(config).isidentifier():
            yield f"the function {config!r}"
        elif kind in ("TFOpLambda", "SlicingOpLambda"):
            function = config.get("function") if isinstance(config, dict) else None
            if not ARITHMETIC.fullmatch(str(function)):
                yield f"a call of {function!r}"
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _code_in(child)
