"""The exported network, run by onnxruntime."""

import onnxruntime

from icdseq.preprocessing.tokens import Array

ENCODER_INPUTS = ("words", "marks")
DECODER_INPUTS = ("states", "inside", "previous", "hint")


class OnnxRuntime:
    def __init__(self, encoder: bytes, decoder: bytes) -> None:
        self.graphs = encoder, decoder
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Threads take a chunk of lines each, which shares out the Python work too.
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        self._encoder, self._decoder = (
            onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"]) for graph in self.graphs
        )

    def __reduce__(self) -> tuple[type[OnnxRuntime], tuple[bytes, bytes]]:
        return OnnxRuntime, self.graphs

    def encode(self, words: Array, marks: Array) -> list[Array]:
        return list(self._encoder.run(None, dict(zip(ENCODER_INPUTS, (words, marks), strict=True))))

    def next_code(self, states: Array, inside: Array, previous: Array, hint: Array) -> list[Array]:
        return list(self._decoder.run(None, dict(zip(DECODER_INPUTS, (states, inside, previous, hint), strict=True))))
