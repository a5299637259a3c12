"""ONNX Runtime: a small convolutional classifier on its CUDA provider, against its CPU provider."""

import cases
import numpy as np
import onnxruntime
from onnx import numpy_helper, parser

NETWORK = """
<ir_version: 9, opset_import: ["": 17]>
classifier ({0}[2, 3, 12, 12] images) => ({0}[2, 10] scores) {{
    first = Conv<pads = [1, 1, 1, 1]>(images, filters, biases)
    active = Relu(first)
    pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(active)
    second = Conv(pooled, more_filters)
    flat = Flatten(second)
    normal = LayerNormalization(flat, gains)
    classes = MatMul(normal, weights)
    scores = Softmax(classes)
}}"""
SHAPES = {
    "filters": (16, 3, 3, 3),
    "biases": (16,),
    "more_filters": (16, 16, 3, 3),
    "gains": (256,),
    "weights": (256, 10),
}


def infer(provider, name, dtype):
    random = np.random.default_rng(0)
    model = parser.parse_model(NETWORK.format(name))
    for weight, shape in SHAPES.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.3, shape).astype(dtype), weight))
    options, settings = onnxruntime.SessionOptions(), {}
    if provider == "CUDAExecutionProvider":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        settings = {"cudnn_conv_algo_search": "HEURISTIC"}  # by default it times every algorithm
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, [(provider, settings)])
    session.disable_fallback()
    assert session.get_providers()[0] == provider
    return session.run(None, {"images": random.normal(size=(2, 3, 12, 12)).astype(dtype)})[0]


def agree(name, dtype):
    wanted = infer("CPUExecutionProvider", "float", np.float32)
    np.testing.assert_allclose(infer("CUDAExecutionProvider", name, dtype), wanted, rtol=0.02)


def float32():
    agree("float", np.float32)


def float16():
    agree("float16", np.float16)


cases.run(float32, float16)
