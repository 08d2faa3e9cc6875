"""Store a batch's certificates as they are coded."""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

from icdseq.corpora.records import NO_PLACE, CodedCertificate, CodedLine, Line
from icdseq.service.storage import batches, certificates, lines
from icdseq.service.storage.database import Database
from icdseq.service.storage.wordings import equal_form

_OF_A_LINE = ("certificate", "number", "lang", "sex", "age", "row", "text", "interval")


class Appender:
    """Numbers the lines, and links each to its certificate and to its equals."""

    def __init__(self, database: Database, batch: int) -> None:
        self._database, self._batch, self.count = database, batch, 0
        self._numbers: dict[str | int, int] = {}
        self._first_equal: dict[tuple[object, ...], int] = {}

    def store(self, coded: Sequence[CodedCertificate]) -> None:
        new_lines, new_certificates, continued = [], [], set()
        for each in coded:
            certificate, known = each.certificate, len(self._numbers)
            if not certificate.key and not certificate.lines:  # a void record
                continue
            number = self._numbers.setdefault(certificate.key or known, known)
            own = [self._line(number, *pair) for pair in zip(certificate.lines, each.lines, strict=True)]
            new_lines += own
            if number == known:
                new_certificates.append(self._certificate(number, each, own))
            else:
                continued.add(number)
        with self._database.transaction() as db:
            batches.require(db, self._batch)
            _insert(db, "lines", new_lines)
            _insert(db, "certificates", new_certificates)
            for number in continued:
                certificates.update(db, certificates.get(db, self._batch, number))
            db.execute("UPDATE batches SET lines = ? WHERE id = ?", [self.count, self._batch])

    def _line(self, number: int, line: Line, answer: CodedLine) -> dict[str, Any]:
        position, self.count = self.count, self.count + 1
        # The same words are another diagnosis where context changed their codes.
        first_equal = self._first_equal.setdefault((line.lang, equal_form(line.text), answer.changes), position)
        if given := line.codes:  # Only formats whose codes are never replaced bring any.
            answer = CodedLine(line.text, given, ((0, 0),) * len(given), (1.0,) * len(given), 1.0, ())
        return {
            **{"batch": self._batch, "position": position, "certificate_number": number, "first_equal": first_equal},
            **{name: getattr(line, name) for name in _OF_A_LINE},
            **{"answer": lines.stored_answer(answer), "confidence": answer.confidence, "review": answer.review},
            **{"is_given": bool(given), "decision": None},
        }

    def _certificate(self, number: int, coded: CodedCertificate, own: list[dict[str, Any]]) -> dict[str, Any]:
        whole = coded.certificate.whole or coded.certificate
        facts = {name: value for name in certificates.FACTS if (value := getattr(whole, name)) not in (None, "")}
        return {
            **{"batch": self._batch, "number": number, "key": whole.key, "facts": json.dumps(facts)},
            "is_placed": all(line.number != NO_PLACE for line in whole.lines),
            "model_selection": certificates.stored_selection(coded.selection),
            **certificates.summary(whole.key, own, coded.selection, None),
        }


def _insert(db: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        statement = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})"
        db.executemany(statement, (tuple(row.values()) for row in rows))
