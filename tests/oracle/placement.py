"""Which operators of a quantized model stay on the CPU: by tqlint's tables, and by the real Vela compiler."""

import subprocess
import sys
import tempfile
from pathlib import Path

from graphs import pack, parse, schema
from paths import BUILD

NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
CONFIGURATIONS = {"ethos-u55": "ethos-u55-128", "ethos-u65": "ethos-u65-256", "ethos-u85": "ethos-u85-256"}


class RefusedError(Exception):
    """Vela wrote no model."""


def operators_in(model):
    """The name of each operator, with those of its tensors, by subgraph and index."""
    names = [NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in model.operatorCodes]
    return {
        (subgraph, index): (
            names[op.opcodeIndex],
            [graph.tensors[i].name for i in ([] if op.outputs is None else op.outputs)],
        )
        for subgraph, graph in enumerate(model.subgraphs)
        for index, op in enumerate(graph.operators)
    }


def predicted_on_cpu(content, device):
    """The reason for each, by subgraph and index."""
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        Path(file.name).write_bytes(content)
        printed = subprocess.check_output([BUILD / "tests/fit_model", file.name, device], text=True)
    rows = [line.split(" ", 2) for line in printed.splitlines()]
    return {(int(subgraph), int(index)): reason for subgraph, index, reason in rows}


def left_on_cpu(content, device):
    """Vela keeps such an operator as it is, so each is known again by the names of its outputs."""
    model = parse(content)
    for subgraph, graph in enumerate(model.subgraphs):
        for index, tensor in enumerate(graph.tensors):
            tensor.name = f"tensor {subgraph} {index}".encode()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.tflite").write_bytes(pack(model))
        flags = ["--accelerator-config", CONFIGURATIONS[device], "--optimise", "Size", "--output-dir", folder]
        command = [sys.executable, "-m", "ethosu.vela", "model.tflite", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RefusedError(done.stdout[-1000:] + done.stderr[-1000:])
        kept = list(operators_in(parse((folder / "model_vela.tflite").read_bytes())).values())
    return {place for place, op in operators_in(model).items() if op in kept}


def disagreements(content, device):
    predicted, observed = predicted_on_cpu(content, device), left_on_cpu(content, device)
    operators = operators_in(parse(content))
    return [
        f"{operators[place]}: {predicted.get(place, 'only Vela leaves it')}"
        for place in sorted(observed ^ set(predicted))
    ]
