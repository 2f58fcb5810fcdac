"""Downloads pretrained models by name and exports them with litert-torch, for the benchmarks.

pretrained.py FOLDER PHOTOS SENTENCES.txt [NAME...]

Each FOLDER/NAME gets model.tflite, calib.npz with the first 16 samples, and eval.npz with the next 32.
The whole job is timed on first_100.npz, as the untrained models are on 100 samples.
"""

import sys
from pathlib import Path

import litert_torch
import numpy as np
import timm
import torch
import transformers
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

HUB_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "mobilenetv3_small": "mobilenetv3_small_100.lamb_in1k",
    "vit_tiny": "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}
PARTS = {"calib": slice(0, 16), "eval": slice(16, 48), "first_100": slice(0, 100)}


class MeanPooled(torch.nn.Module):
    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder

    def forward(self, ids, mask):
        kept = mask[..., None].float()
        sums = (self.encoder(ids, mask).last_hidden_state * kept).sum(dim=1)
        return torch.nn.functional.normalize(sums / kept.sum(dim=1))


def with_inputs(name, photos, sentences):
    if "/" in name:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        lines = sentences.read_text().splitlines()
        tokens = tokenizer(lines, max_length=32, padding="max_length", truncation=True, return_tensors="pt")
        return MeanPooled(transformers.AutoModel.from_pretrained(name)), [tokens.input_ids, tokens.attention_mask]
    network = timm.create_model(name, pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return network, [torch.stack([transform(Image.open(path).convert("RGB")) for path in sorted(photos.iterdir())])]


def write(folder, network, inputs):
    inputs = [rows if rows.is_floating_point() else rows.int() for rows in inputs]
    folder.mkdir(parents=True, exist_ok=True)
    path = str(folder / "model.tflite")
    litert_torch.convert(network.eval(), tuple(rows[:1] for rows in inputs)).export(path)
    ports = Interpreter(path).get_signature_runner().get_input_details()
    in_order = sorted(ports, key=lambda port: ports[port]["index"])
    for part, rows in PARTS.items():
        np.savez(folder / f"{part}.npz", **{port: inputs[int(port[-1])][rows].numpy() for port in in_order})


if __name__ == "__main__":
    root, *sources = map(Path, sys.argv[1:4])
    for short_name in sys.argv[4:] or HUB_NAMES:
        write(root / short_name, *with_inputs(HUB_NAMES[short_name], *sources))
