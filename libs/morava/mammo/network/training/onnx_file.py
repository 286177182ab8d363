"""A network to ONNX and back. The file keeps PyTorch's names and layers, so training can go on from it."""

import logging
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript.optimizer import remove_unused_nodes

from morava.errors import Refused
from morava.mammo.network.training.layers import Network

_HALF = ".half"


def to_onnx(network: Network, any_size: bool) -> bytes:
    """Takes `pixels`: one 128 x 128 image or, with `any_size`, one whose sides are multiples of 32."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists each torchvision operator it lacks.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network.to("cpu", memory_format=torch.contiguous_format).eval(),  # type: ignore[call-overload]
            (torch.zeros(1, 1, 128, 128),),
            input_names=["pixels"],
            optimize=False,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        # A missing bias is exported as computed zeros, which stop the runtime from fusing layers.
        if node.op_type == "Conv" and (bias := node.inputs[2]) is not None and not bias.is_initializer():
            node.replace_input_with(2, None)
    remove_unused_nodes(program.model)
    model = program.model_proto
    graph = model.graph
    graph.ClearField("value_info")
    if any_size:  # No layer depends on the size; having the exporter prove that takes five times as long.
        for end in (*graph.input, *graph.output):
            for axis, side in enumerate(end.type.tensor_type.shape.dim[2:]):
                side.dim_param = f"{end.name}_{axis}"
    # The exporter notes the training machine's file paths on every node.
    for part in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    for tensor in graph.initializer:
        if len(tensor.dims) > 1:  # Kernels are stored at half precision, and widened on loading.
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name + _HALF))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()


def load_onnx(network: Network, data: bytes) -> None:
    saved = {tensor.name.removesuffix(_HALF): tensor for tensor in onnx.load_from_string(data).graph.initializer}
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            if name not in saved or tuple(saved[name].dims) != tensor.shape or saved[name].external_data:
                raise Refused(f"the model's network cannot be trained further: it lacks the weights {name}")
            tensor.copy_(torch.tensor(numpy_helper.to_array(saved[name])))
