"""icdseq's speed beside its peers', in one run. A ratio above 1 is in icdseq's favour."""

import compileall
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ctranslate2

import icdseq
from benchmarks import sets
from benchmarks.accuracy import PEERS, fairseq_model, peer_f1
from benchmarks.running import FAIRSEQ, ICDSEQ, WORK, Table, run, seconds
from icdseq import Coder
from icdseq.corpora.formats.exchange.fairseq import generated_codes
from icdseq.preprocessing.subwords import Subwords
from icdseq.seq2seq.baselines import fairseq


def speed(data: Path) -> Table:
    # pip compiles what it installs, but not an editable install.
    for package in icdseq, icdseq.corpora, icdseq.preprocessing, icdseq.seq2seq:
        compileall.compile_dir(package.__path__[0], quiet=1)
    peru = sets.load(data)["peru"]
    model, baseline, lines = peru.model()[0], fairseq_model(peru), sets.read(peru.train)
    table: Table = [["Work", "icdseq", "Peer", "The peer's figure", "Ratio"]]
    table += _in_process(list(dict.fromkeys(line.text for line in lines)), model, baseline, peru)

    checkpoint = baseline / fairseq.CHECKPOINT
    with tempfile.TemporaryDirectory() as folder:
        submit = [ICDSEQ, "code", "--input", peru.train, "--format", "clef", "--output", Path(folder, "run.csv")]
        own, bundled = (min(run(*submit, *which) for _ in range(3)) for which in (["--model", model], []))
        binary = fairseq.binarise([line.text for line in lines], baseline, FAIRSEQ, Path(folder))
        theirs = seconds(lambda: fairseq.generate(binary, checkpoint, FAIRSEQ, beam=1))
    for name, cost in (
        (f"`peru/train`, {len(lines):,} lines, file to submission", own),
        ("… with the bundled model", bundled),
    ):
        table.append(
            [
                name,
                f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB",
                "`fairseq-generate`",
                f"{theirs:.1f} s",
                f"{theirs / cost.seconds:.1f}",
            ]
        )

    pieces = " ".join(Subwords.load(baseline).pieces(["choque septico"])[0])
    arguments = [baseline, "--path", checkpoint, "--beam", 1, *fairseq.LANGUAGES]
    theirs = seconds(lambda: fairseq.run(FAIRSEQ, "interactive", *arguments, text=pieces), 3)
    for name, which in ("One line, cold start", ["--model", model]), ("… with the bundled model", []):
        own = min(run(ICDSEQ, "code", "choque septico", *which) for _ in range(5)).seconds
        table.append([name, f"{own:.2f} s", "`fairseq-interactive`", f"{theirs:.2f} s", f"{theirs / own:.1f}"])
    return table


def _in_process(texts: list[str], model: Path, baseline: Path, peru: sets.Set) -> Table:
    """Rivals take turns, so that a slow spell of the machine falls on all of them."""
    coders = {"one": Coder.load(model, 1), "two": Coder.load(model, 2), "bundled": Coder.load(None, 1)}
    sampled: dict[object, Callable[[list[str]], object]] = {name: coder.code for name, coder in coders.items()}
    sampled |= {size: partial(_ctranslate2(baseline), size=size) for size in (32, 64, 128, 512)}
    sampled |= {name: learn(sets.read(peru.train), []) for name, learn in PEERS.items()}
    rounds = [{name: len(texts) / seconds(partial(code, texts)) for name, code in sampled.items()} for _ in range(3)]
    rate = {name: max(each[name] for each in rounds) for name in sampled}
    size = max((name for name in rate if isinstance(name, int)), key=rate.__getitem__)
    rows = [
        (f"{len(texts):,} distinct lines, in process, one thread", "one", f"CTranslate2, batches of {size}", size),
        ("… with the bundled model", "bundled", "the same", size),
        *(("… beside a peer with no network", "one", name, name) for name in PEERS),
        ("… on two threads", "two", "icdseq on one", "one"),
    ]
    return [
        [work, f"{rate[own]:,.0f} lines/s", peer, f"{rate[other]:,.0f} lines/s", f"{rate[own] / rate[other]:.2f}"]
        for work, own, peer, other in rows
    ]


def _ctranslate2(baseline: Path) -> Callable[..., list[tuple[str, ...]]]:
    converted = WORK / "ctranslate2"
    if not converted.exists():
        # The converter imports fairseq, so it runs in that environment. The checkpoint is the benchmark's own.
        run(
            FAIRSEQ / "python",
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "pyyaml",
            f"ctranslate2=={ctranslate2.__version__}",
        )
        paths = [
            "--model_path",
            baseline / fairseq.CHECKPOINT,
            "--data_dir",
            baseline,
            "--output_dir",
            converted,
        ]
        settings = [
            "--source_lang",
            "text",
            "--target_lang",
            "codes",
            "--quantization",
            "int8",
            "--unsafe_deserialization",
        ]
        run(FAIRSEQ / "ct2-fairseq-converter", *paths, *settings)
    translator = ctranslate2.Translator(os.fspath(converted), compute_type="int8", intra_threads=1)
    subwords = Subwords.load(baseline)

    def code(texts: list[str], size: int) -> list[tuple[str, ...]]:
        results = translator.translate_batch(subwords.pieces(texts), max_batch_size=size, beam_size=1)
        return [generated_codes(result.hypotheses[0]) for result in results]

    return code


def training_speed(data: Path) -> Table:
    """Budgets are tried from the shortest up, and the whole process is timed."""
    every = sets.load(data)
    table: Table = [["Set", "fairseq's F1 after 600 s", "icdseq's F1", "After", "Ratio"]]
    for each in every["peru"], every["mentions"]:
        target = peer_f1(each, "fairseq", data)
        for minutes in 0.1, 0.25, 0.5, 0.75, 1.5:
            with tempfile.TemporaryDirectory() as folder:
                cost = run(ICDSEQ, "train", *each.arguments, "--from-scratch", "--minutes", minutes, "--out", folder)
                f1 = sets.scores(each.dev, (answer.codes for answer in Coder.load(folder).code(each.dev))).f1
            if f1 >= target:
                break
        table.append(
            [
                each.title,
                target,
                f1,
                f"{cost.seconds:.0f} s",
                f"{600 / cost.seconds:.0f}" if f1 >= target else "not reached",
            ]
        )
    return table
