"""Exported networks, run by onnxruntime."""

from collections.abc import Callable

import onnxruntime

from icdseq.corpora.arrays import Array

type Forward = Callable[..., list[Array]]
"""A network's forward pass on arrays: a Graph, or in training the torch module itself."""


class Graph:
    def __init__(self, content: bytes) -> None:
        self.content = content
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = (
            1  # Threads take a chunk of the input each, which shares out the Python work too.
        )
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs()]

    def __reduce__(self) -> tuple[type[Graph], tuple[bytes]]:
        return Graph, (self.content,)

    def __call__(self, *inputs: Array) -> list[Array]:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))
