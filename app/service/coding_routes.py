"""The part of the API that stores nothing."""

from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query

from icdseq.corpora.formats import FORMATS
from icdseq.corpora.records import certificate_confidence
from icdseq.selector import Selector
from icdseq.service.errors import Refusal
from icdseq.service.guard import LARGEST_UPLOAD
from icdseq.service.schemas import (
    MOST_LINES,
    Answer,
    Answers,
    Causes,
    CodeRequest,
    FoundCode,
    FoundCodes,
    Health,
    Language,
    Name,
    SelectRequest,
    answer_fields,
    cause_of,
    title,
)
from icdseq.service.search import CodeSearch

if TYPE_CHECKING:
    from icdseq.coder import Coder

TOO_MANY_LINES = f"a request has at most {MOST_LINES:,} lines; send several, or upload a file"


def coding_routes(coder: Coder, selector: Selector | None) -> APIRouter:
    """With no selector, the bundled one is loaded when it is first asked for."""
    get_selector = cache(lambda: selector or Selector.load())
    router, search = APIRouter(tags=["coding"]), CodeSearch(coder.codes)
    facts = Health(
        status="ok",
        version=version("icdseq"),
        languages=list(coder.languages),
        codes=len(coder.codes),
        formats=list(FORMATS),
        largest_upload=LARGEST_UPLOAD,
    )

    @router.post("/code")
    def code(request: CodeRequest) -> Answers:
        """Code lines or whole certificates. There is one answer for each line, in order."""
        lines = request.records()
        if len(lines) > MOST_LINES:
            raise Refusal(413, TOO_MANY_LINES)
        answers = coder.code(lines, request.lang)
        remaining = iter(answers)
        return Answers(
            lines=[Answer(**fields) for fields in map(answer_fields, lines, answers, strict=False)],
            certificate_confidences=[
                certificate_confidence(islice(remaining, len(each.lines("")))) for each in request.certificates or ()
            ],
        )

    @router.post("/select")
    def select(request: SelectRequest) -> Causes:
        """Select the underlying cause of certificates that have codes. There is one answer for each, in order."""
        certificates = [each.record() for each in request.certificates]
        if sum(len(certificate.lines) for certificate in certificates) > MOST_LINES:
            raise Refusal(413, TOO_MANY_LINES)
        return Causes(certificates=list(map(cause_of, get_selector().select(certificates, request.practice))))

    @router.get("/codes")
    def search_codes(
        q: Name, lang: Language | None = None, limit: Annotated[int, Query(ge=1, le=200)] = 20
    ) -> FoundCodes:
        """Find codes by the start of their number, or by words of WHO's titles and of doctors' wordings."""
        found = search.find(q, lang, limit)
        return FoundCodes(codes=[FoundCode(code=code, title=title(code), wording=wording) for code, wording in found])

    @router.get("/health")
    async def health() -> Health:
        return facts

    return router
