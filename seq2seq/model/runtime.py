"""The exported network, run by onnxruntime."""

import onnxruntime

from icdseq.corpora.arrays import Array

CHOICES = 5
"""How many next codes the decoder gives, and so how many codings of a term are kept."""
# The graphs' input names, which stored models fix. "marks" is the words' features.
ENCODER_INPUTS = ("words", "marks")
DECODER_INPUTS = ("states", "inside", "previous", "hint")


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Threads take a chunk of the input each, which shares out the Python work too.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxRuntime:
    def __init__(self, encoder: bytes, decoder: bytes) -> None:
        self.graphs = encoder, decoder
        self._encoder, self._decoder = map(open_session, self.graphs)

    def __reduce__(self) -> tuple[type[OnnxRuntime], tuple[bytes, bytes]]:
        return OnnxRuntime, self.graphs

    def encode(self, words: Array, features: Array) -> list[Array]:
        return list(self._encoder.run(None, dict(zip(ENCODER_INPUTS, (words, features), strict=True))))

    def next_code(self, states: Array, inside: Array, previous: Array, hint: Array) -> list[Array]:
        return list(self._decoder.run(None, dict(zip(DECODER_INPUTS, (states, inside, previous, hint), strict=True))))
