"""LiteRT as the board, and the real C and C++ compilers as the firmware's."""

import subprocess

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KERNELS = {
    "reference": OpResolverType.BUILTIN_REF,
    "optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": OpResolverType.AUTO,
}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
LANGUAGES = {
    "c99": ["cc", "-x", "c", "-std=c99"],
    "c++11": ["c++", "-x", "c++", "-std=c++11"],
}


class Board:
    def __init__(self, path, kernels="reference"):
        self.interpreter = Interpreter(str(path), experimental_op_resolver_type=KERNELS[kernels], num_threads=1)
        self.interpreter.allocate_tensors()
        self.inputs, self.outputs = self.interpreter.get_input_details(), self.interpreter.get_output_details()

    def run(self, *inputs):
        """For each output, what it holds for each sample of the inputs."""
        results = []
        for sample in zip(*inputs, strict=True):
            self.interpreter.reset_all_variables()
            for detail, value in zip(self.inputs, sample, strict=True):
                self.interpreter.set_tensor(detail["index"], value.reshape(detail["shape"]))
            self.interpreter.invoke()
            results.append([self.interpreter.get_tensor(detail["index"]) for detail in self.outputs])
        return [np.stack(output) for output in zip(*results, strict=True)]


def build_and_run(folder, language, main, *objects):
    """What the program prints, as bytes."""
    (folder / "main.c").write_text("#include <stdio.h>\n#include <stdint.h>\n#include <string.h>\n" + main)
    command = [*LANGUAGES[language], *STRICT, "main.c", "-x", "none", *objects, "-o", "main"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return subprocess.run([folder / "main"], capture_output=True, check=True).stdout
