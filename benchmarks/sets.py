"""The five accuracy sets, as files that `icdseq train` takes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.running import WORK, Cost, trained
from icdseq import Line
from icdseq.corpora import icd
from icdseq.corpora.formats import ReadOptions, read_corpus, write_table
from icdseq.eval.metrics import Scores, score
from icdseq.eval.pairing import pair


class Set(NamedTuple):
    name: str
    title: str
    train: Path
    dictionary: Path | None
    dev: list[Line]
    minutes: float

    @property
    def arguments(self) -> list[object]:
        return ["--data", self.train, *(["--dictionary", self.dictionary] if self.dictionary else [])]

    def model(self, level: str = "line", seed: int = 0) -> tuple[Path, Cost]:
        settings = ["--from-scratch", "--minutes", self.minutes, "--level", level, "--seed", seed]
        return trained(f"{self.name}-{level}-{seed}", *self.arguments, *settings)


def read(path: Path | None, **columns: str) -> list[Line]:
    return read_corpus(path, ReadOptions("es", columns=columns)).lines if path else []


def write(name: str, lines: Iterable[Line]) -> Path:
    path = WORK / "sets" / f"{name}.tsv"
    rows = (
        (
            line.certificate,
            line.number,
            line.sex,
            line.age,
            line.text,
            " ".join(line.codes),
            " ".join(f"{code}:{start}-{end}" for code, start, end in line.spans),
        )
        for line in lines
    )
    write_table(path, ["certificate", "line", "sex", "age", "text", "codes", "spans"], rows)
    return path


def scores(reference: Sequence[Line], codings: Iterable[tuple[str, ...]]) -> Scores:
    lines = [Line(line.text, line.codes) for line in reference]
    return score(pair(lines, [Line("", codes) for codes in codings]))


def load(data: Path) -> dict[str, Set]:
    codiesp = data / "codiesp"
    titles, mentions, sentences = (
        codiesp / f"{name}.tsv" for name in ("dictionary", "mentions.train", "sentences.train")
    )
    dev_sentences = read(codiesp / "sentences.dev.tsv")
    no_spans = write("no-spans", (line._replace(spans=()) for line in read(sentences)))
    terms = write("terms", [*read(titles), *(line._replace(certificate="") for line in read(mentions))])
    in_cm = _in_cm(read(sentences), read(mentions), read(mentions, codes="cm"))
    divided = {code[:length] for line in in_cm for code in line.codes for length in range(3, len(code))}
    cm_titles = write(
        "cm-titles",
        (line for line in read(titles) if line.codes[0] in icd.terminal_codes() and line.codes[0] not in divided),
    )
    sets = [
        Set("peru", "`peru`", data / "peru/train", None, read(data / "peru/dev"), 3),
        Set("mentions", "`codiesp` mentions", mentions, titles, read(codiesp / "mentions.dev.tsv"), 1.5),
        Set("sentences", "`codiesp` sentences, with spans", sentences, titles, dev_sentences, 2),
        Set("no-spans", "`codiesp` sentences, no spans", no_spans, terms, dev_sentences, 2),
        Set(
            "documents",
            "`codiesp` documents, `cm` codes",
            write("cm", in_cm),
            cm_titles,
            read(codiesp / "documents.dev.tsv", codes="cm"),
            2,
        ),
    ]
    return {each.name: each for each in sets}


def _in_cm(sentences: list[Line], mentions: list[Line], cm_mentions: list[Line]) -> list[Line]:
    """The training sentences with each span's ICD-10-CM code, taken from the case's likeliest mention."""
    choices = defaultdict(list)
    for mention, cm in zip(mentions, cm_mentions, strict=True):
        choices[mention.certificate, mention.codes[0]].append((set(mention.text.lower().split()), cm.codes[0]))

    def recoded(line: Line, code: str, start: int, end: int) -> tuple[str, int, int]:
        words = set(line.text[start:end].lower().split())
        return (
            max(choices[line.certificate, code], key=lambda choice: len(choice[0] & words) / len(choice[0] | words))[1],
            start,
            end,
        )

    spans = [tuple(recoded(line, *span) for span in line.spans) for line in sentences]
    return [
        line._replace(spans=own, codes=tuple(dict.fromkeys(code for code, _, _ in own)))
        for line, own in zip(sentences, spans, strict=True)
    ]
