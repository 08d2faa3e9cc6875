"""Bring other sources' codes into the edition of ICD-10 that a corpus uses."""

from collections import Counter
from collections.abc import Iterable, Mapping

from icdseq.corpora.records import Line


def code_counts(lines: Iterable[Line]) -> Counter[str]:
    return Counter(code for line in lines for code in set(line.codes or ()))


def to_coarser(codes: Iterable[str], own: Mapping[str, int]) -> dict[str, str]:
    """I489 becomes I48 where the corpus has I48. So does I480, unless the corpus divides I48 at times."""
    divided = {code[:length] for code in own for length in range(3, len(code))}
    return {
        code: code[:length]
        for code in codes
        if code not in own
        for length in range(3, len(code))
        if code[:length] in own and (code[:length] not in divided or code[length:] == "9")
    }


def to_finer(codes: Iterable[str], own: Counter[str]) -> dict[str, str]:
    """I489 becomes I4891 where the corpus lacks I489 and that is its commonest subdivision."""
    commonest = {code[:length]: code for code, _ in own.most_common()[::-1] for length in range(3, len(code))}
    return {code: commonest[code] for code in codes if code not in own and code in commonest}


def renamed(line: Line, names: Mapping[str, str]) -> Line:
    if names.keys().isdisjoint(line.codes or ()):
        return line
    codes = tuple(dict.fromkeys(names.get(code, code) for code in line.codes or ()))
    return line._replace(
        codes=codes, spans=tuple((names.get(code, code), start, end) for code, start, end in line.spans)
    )
