"""Parallel text for fairseq: sentencepiece pieces on one side, and each code as two tokens on the other."""

import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import sentencepiece

from icdseq.corpora.records import Line
from icdseq.preprocessing.normalise import tokenised

PIECES = 4000
MODEL_FILE = "sentencepiece.model"


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    @classmethod
    def learn(cls, texts: Iterable[str]) -> Subwords:
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(dict.fromkeys(map(tokenised, texts))),
            model_writer=model,
            vocab_size=PIECES,
            hard_vocab_limit=False,
            max_sentence_length=1 << 24,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @classmethod
    def load(cls, folder: Path) -> Subwords:
        return cls((folder / MODEL_FILE).read_bytes())

    def pieces(self, texts: Iterable[str]) -> list[list[str]]:
        pieces: list[list[str]] = self._processor.encode(list(map(tokenised, texts)), out_type=str, num_threads=1)
        return pieces


def code_tokens(codes: Iterable[str]) -> str:
    """`I21 .9 I10`: with one token a code, fairseq fails to learn the rare ones."""
    return " ".join(f"{code[:3]} .{code[3:]}" if len(code) > 3 else code for code in codes)


def write_parallel(parts: Mapping[str, Sequence[Line]], folder: Path, subwords: Subwords) -> None:
    """Write NAME.text and NAME.codes for each part, and the sentencepiece model, into a new folder."""
    folder.mkdir()
    (folder / MODEL_FILE).write_bytes(subwords.model)
    for name, lines in parts.items():
        pieces = subwords.pieces(line.text for line in lines)
        (folder / f"{name}.text").write_text("".join(" ".join(row) + "\n" for row in pieces), "utf-8")
        (folder / f"{name}.codes").write_text("".join(code_tokens(line.codes or ()) + "\n" for line in lines), "utf-8")
