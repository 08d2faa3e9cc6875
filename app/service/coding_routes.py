"""The part of the API that stores nothing."""

from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query

from icdseq.corpora.formats import FORMATS
from icdseq.corpora.records import Line, certificate_confidence, language, lines_of
from icdseq.selector import Selector
from icdseq.service.errors import Refusal
from icdseq.service.guard import LARGEST_UPLOAD
from icdseq.service.schemas import (
    MOST_LINES,
    Answer,
    Answers,
    CasesRequest,
    Causes,
    CodeRequest,
    FoundCode,
    FoundCodes,
    Health,
    Language,
    Name,
    SelectRequest,
    Titles,
    answer_fields,
    cause_of,
    title,
)
from icdseq.service.search import CodeSearch, local_titles

if TYPE_CHECKING:
    from icdseq.coder import Coder

TOO_MANY_LINES = f"a request has at most {MOST_LINES:,} lines; send several, or upload a file"


def coding_routes(coder: Coder, selector: Selector | None) -> APIRouter:
    """With no selector, the bundled one is loaded when it is first asked for."""
    get_selector = cache(lambda: selector or Selector.load())
    router, search = APIRouter(tags=["coding"]), CodeSearch(coder)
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
        """Code lines or whole certificates. There is one answer for each line and one cause for each certificate."""
        certificates = [each.record(str(index)) for index, each in enumerate(request.certificates or ())]
        lines = [*map(Line, request.lines or ()), *lines_of(certificates)]
        if len(lines) > MOST_LINES:
            raise Refusal(413, TOO_MANY_LINES)
        coded = coder.code_certificates(certificates, request.lang, request.practice) if certificates else []
        answers = [answer for each in coded for answer in each.lines] or coder.code(lines, request.lang)
        return Answers(
            lines=[Answer(**answer_fields(*pair, request.lang)) for pair in zip(lines, answers, strict=True)],
            certificate_confidences=[certificate_confidence(each.lines) for each in coded],
            certificates=[cause_of(each.selection) for each in coded if each.selection],
        )

    @router.post("/select")
    def select(request: SelectRequest) -> Causes:
        """Select the underlying cause of certificates that have codes. There is one answer for each, in order."""
        certificates = [each.record() for each in request.certificates]
        if sum(len(certificate.lines) for certificate in certificates) > MOST_LINES:
            raise Refusal(413, TOO_MANY_LINES)
        return Causes(certificates=list(map(cause_of, get_selector().select(certificates, request.practice))))

    @router.post("/select/cases")
    def select_cases(request: CasesRequest) -> Causes:
        """Select from several sources, with a model that was trained on them. There is one answer for each case."""
        return Causes(certificates=list(map(cause_of, get_selector().select_cases(request.cases))))

    @router.get("/codes")
    def search_codes(
        q: Name, lang: Language | None = None, limit: Annotated[int, Query(ge=1, le=200)] = 20
    ) -> FoundCodes:
        """Find codes by the start of their number, or by words: the model's answer, then titles and wordings."""
        found = search.find(q, lang, limit)
        return FoundCodes(codes=[FoundCode(**match._asdict(), title=title(match.code)) for match in found])

    @router.get("/titles")
    def titles(lang: Language) -> Titles:
        """The titles of common codes in a language other than English."""
        return Titles(titles=local_titles(language(lang)))

    @router.get("/health")
    async def health() -> Health:
        return facts

    return router
