"""List a batch's certificates by their state, and find them by text, code or id."""

import re
from sqlite3 import Connection

from icdseq.service.storage.wordings import equal_form

_CODE = re.compile(r"[a-z]\d[\da-z]?\.?[\da-z]{0,4}")


def listed(db: Connection, batch: int, view: str, offset: int, limit: int) -> list[int]:
    """The numbers of a page of the certificates in a state, or of `all` in the file's order."""
    order = "ORDER BY number" if view == "all" else "AND state = :view ORDER BY rank, number"
    query = f"SELECT number FROM certificates WHERE batch = :batch {order} LIMIT :limit OFFSET :offset"
    return [number for (number,) in db.execute(query, {"batch": batch, "view": view, "limit": limit, "offset": offset})]


def found(db: Connection, batch: int, query: str) -> list[int]:
    """Those whose id holds the query, or in which each of its terms starts a word or a code. An equal id comes first.

    This reads every certificate. An index of words would be faster, but would keep pieces of deleted text.
    """
    query, tests, values = query.strip(), [], []
    for term in query.lower().split():
        forms = {equal_form(term), term.replace(".", "")} if _CODE.fullmatch(term) else {equal_form(term)}
        tests.append(f"({' OR '.join(['instr(words, ?)'] * len(forms))})")
        values += [f" {form}" for form in forms]
    matches = (
        f"SELECT group_concat(number) FROM certificates WHERE batch = ? AND (instr(key, ?) OR {' AND '.join(tests)})"
    )
    (numbers,) = db.execute(matches, [batch, query, *values]).fetchone()
    by_key = "SELECT number FROM certificates INDEXED BY keys WHERE batch = ? AND key = ?"
    first = [number for (number,) in db.execute(by_key, [batch, query])]
    return first + [number for number in sorted(map(int, numbers.split(",") if numbers else ())) if number not in first]
