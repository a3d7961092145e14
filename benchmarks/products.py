"""The phone network's 8-bit dense layers in our kernels and in ONNX Runtime, on one thread.

    pip install onnx onnxruntime
    python benchmarks/products.py

A step is 40 ms of one stream. A lone live call brings 6 at once, many calls 60 to 250, and an upload 250.
Inputs are random. The error is that of the outputs against float32's, as a share of their size.
"""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper, save
from onnxruntime.quantization import quantize_dynamic

from clearline.acoustic.dense import Dense
from clearline.acoustic.english.weights import part
from clearline.acoustic.loading import bundled_path
from clearline.acoustic.modelfile import ModelFile
from clearline.units import Floats
from clearline_lab.bench.measuring import cpu_seconds
from clearline_lab.tables import Table

Layers = Mapping[str, tuple[Floats, Floats]]
Engine = Callable[[Mapping[str, Floats]], list[Floats]]
ROWS_A_STEP = {"first": 4, "second": 2}
ROUNDS, SECONDS = 5, 0.04  # the engines take turns, and each one's best round counts


def dense_layers() -> Layers:
    tensors = part(ModelFile.read(bundled_path("english")).tensors, "phones")
    names = [key.removesuffix(".weight") for key in tensors if key.endswith("weight") and "norm" not in key]
    return {name: (tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in names if name != "output"}


def ours(layers: Layers) -> Engine:
    dense = {name: Dense(weight, bias, False, 8) for name, (weight, bias) in layers.items()}
    return lambda inputs: [layer(inputs[name]) for name, layer in dense.items()]


def write_graph(layers: Layers, path: Path) -> None:
    nodes, inputs, outputs, constants = [], [], [], []
    for name, (weight, bias) in layers.items():
        w, b, product, y = (f"{name}.{role}" for role in ("w", "b", "product", "y"))
        nodes += [
            helper.make_node("MatMul", [name, w], [product]),
            helper.make_node("Add", [product, b], [y]),
        ]
        inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, weight.shape[1]]))
        outputs.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, [None, len(weight)]))
        constants += [numpy_helper.from_array(weight.T, w), numpy_helper.from_array(bias, b)]
    graph = helper.make_graph(nodes, "dense", inputs, outputs, constants)
    save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def theirs(path: Path) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return partial(onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]).run, None)


def engines(layers: Layers) -> dict[str, Engine]:
    with TemporaryDirectory() as folder:
        write_graph(layers, plain := Path(folder, "plain.onnx"))
        found = {"Clearline, 8 bits": ours(layers), "ONNX Runtime, float32": theirs(plain)}
        # Without VNNI, its sums of 8-bit weights can saturate. Its remedy is 7 bits.
        for bits in (8, 7):
            rounded = Path(folder, f"{bits}.onnx")
            quantize_dynamic(plain, rounded, per_channel=True, reduce_range=bits == 7)
            found[f"ONNX Runtime, {bits}-bit weights"] = theirs(rounded)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--steps", type=int, nargs="+", default=[6, 60, 250])
    sizes, layers, rng = parser.parse_args().steps, dense_layers(), np.random.default_rng(0)
    compared = engines(layers)
    rows = [[name] for name in compared]
    for steps in sizes:
        inputs = {
            name: rng.standard_normal((steps * ROWS_A_STEP.get(name, 1), weight.shape[1]), np.float32)
            for name, (weight, _) in layers.items()
        }
        runs = [partial(engine, inputs) for engine in compared.values()]
        best = np.min([[cpu_seconds(run, SECONDS) for run in runs] for _ in range(ROUNDS)], axis=0)
        for row, seconds in zip(rows, best, strict=True):
            row.append(f"{1000 * seconds:.2f}")
    exact = np.concatenate([inputs[name] @ w.T + b for name, (w, b) in layers.items()], axis=None)
    for row, run in zip(rows, runs, strict=True):
        error = np.linalg.norm(np.concatenate(run(), axis=None) - exact) / np.linalg.norm(exact)
        row.append(f"{100 * error:.1f}")
    print(Table(["Engine", *(f"{steps} steps, ms" for steps in sizes), "Error, %"], rows).markdown())


if __name__ == "__main__":
    main()
