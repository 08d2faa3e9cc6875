"""Invented files, and a coder that knows a few words."""

from icdseq.corpora import formats
from icdseq.corpora.doubts import parse_review
from icdseq.corpora.formats.options import DEFAULT_OPTIONS
from icdseq.corpora.records import Alternative, CodedCertificate, CodedLine, Selection, lines_of, with_answers

TERMS = {"idm": "I219", "hta": "I10", "diabete": "E149", "diabète": "E149", "chute": "W19", "national": "S720010"}

BRUTES = "DocID;YearCoded;LineID;RawText;IntType;IntValue\n"
CALCULEES = "DocID;YearCoded;LineID;Rank;StandardText;ICD10\n"
IDENT = "DocID;YearCoded;Gender;PrimCauseCode;Age;LocationOfDeath\n"
ALIGNED_INPUT = "DocID;YearCoded;Gender;Age;LocationOfDeath;LineID;RawText;IntType;IntValue\n"
ALIGNED = f"{ALIGNED_INPUT[:-1]};CauseRank;StandardText;ICD10\n"
MEDCOD = "CertificateKey;LineNb;TextLine;CodeLine;IntervalLine;CodeOnly;LineCoded\n"


def code(lines):
    """A question mark sends a line to review."""
    answers = []
    for line in lines:
        words = [word for word in line.text.lower().replace(",", " ").replace(";", " ").split() if word in TERMS]
        spans = tuple((line.text.lower().index(word), line.text.lower().index(word) + len(word)) for word in words)
        unsure = "?" in line.text
        codes, others = tuple(TERMS[word] for word in words), (Alternative(("R99",), 0.0625),)
        confidence, review = (0.5, "low confidence") if unsure else (0.98765, "")
        answers.append(
            CodedLine(line.text, codes, spans, (0.75,) * len(words), confidence, others, parse_review(review))
        )
    return answers


def coded(source, code=code, size=100):
    return (each for batch in source.batches(size) for each in with_answers(batch, code(lines_of(batch))))


def with_causes(source):
    """The cause is the last code of the lowest line of Part I. Only a doubt in Part I holds it back."""
    for certificate in source.certificates:
        whole = certificate.whole or certificate
        answers = code(whole.lines)
        pairs = sorted(zip(whole.lines, answers, strict=True), key=lambda pair: pair[0].number or 0)
        part_i = [(line, answer) for line, answer in pairs if line.number != 6]
        codes = ["", *(each for line, answer in part_i for each in line.codes or answer.codes)]
        doubts = [doubt for doubt in whole.doubts if "place" in str(doubt)] + [d for _, a in part_i for d in a.doubts]
        selection = Selection(codes[-1], 0.9, "SP3", doubts=tuple(doubts))
        yield CodedCertificate(whole, answers, selection).share_of(certificate)


def select_file(path, output, options=DEFAULT_OPTIONS, format=None):
    with formats.open_input(path, options) as source:
        return formats.write_coded(source, with_causes(source), output, format)


def code_file(path, output, code=code, options=DEFAULT_OPTIONS, format=None):
    """Read, code and write, as Coder.code_file does."""
    with formats.open_input(path, options) as source:
        return formats.write_coded(source, coded(source, code), output, format)


def certificates_of(path, options=DEFAULT_OPTIONS):
    with formats.open_input(path, options) as source:
        return list(source.certificates)


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def fields(lines, names):
    """The named fields of each line."""
    names = names.split()
    rows = [tuple(getattr(line, name) for name in names) for line in lines]
    return [row[0] for row in rows] if len(names) == 1 else rows


def ije_record(number=1, a="", b="", part_ii="", axis="", void="0", sex="F", age="1079", more=None):
    """Positions are those of the standard, counted from 1. Dots stand for the fields that must not change."""
    record = ["."] * 5000
    parts = {1: f"2020MA{number:06}{void}", 189: sex, 200: age, 715: axis.ljust(160), 3102: part_ii.ljust(240)}
    parts |= {2542: a.ljust(120), 2682: b.ljust(120), 2822: " " * 120, 2962: " " * 120} | (more or {})
    for start, value in parts.items():
        record[start - 1 : start - 1 + len(value)] = value
    return "".join(record)


def observation(loinc, text=None, icd=None, **components):
    value = {"text": text} if text else {}
    if icd:
        value["coding"] = [{"system": "http://hl7.org/fhir/sid/icd-10", "code": icd}]
    return {
        "resourceType": "Observation",
        "code": {"coding": [{"system": "http://loinc.org", "code": loinc}]},
        "valueCodeableConcept": value,
        "component": [{"code": {"coding": [{"code": name}]}, "valueInteger": n} for name, n in components.items()],
    }


def bundle(*resources, key="2020NY000001", type="document"):
    entries = [{"resource": resource} for resource in resources]
    return {"resourceType": "Bundle", "type": type, "identifier": {"value": key}, "entry": entries}
