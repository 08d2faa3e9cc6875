"""The routes, the page and the guard, put together."""

import mimetypes
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from icdseq.corpora.errors import IcdseqError
from icdseq.service.batch_routes import batch_routes
from icdseq.service.coding_routes import TOO_MANY_LINES, coding_routes
from icdseq.service.errors import Refusal, storage_problem
from icdseq.service.guard import Guard
from icdseq.service.review.routes import review_routes
from icdseq.service.schemas import Problem
from icdseq.service.storage.database import Database
from icdseq.service.tabulation_routes import tabulation_routes
from icdseq.service.worker import Worker

if TYPE_CHECKING:
    from icdseq.coder import Coder
    from icdseq.selector import Selector

_PAGE = Path(__file__).parent / "page"


def create_app(
    coder: Coder,
    database: Database,
    *,
    selector: Selector | None = None,
    token: str | None = None,
    guarded: str = "/",
    is_local: bool = True,
) -> FastAPI:
    """Paths that start with `guarded` need the token."""
    worker = Worker(coder, database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker.resume()
        try:
            yield
        finally:
            worker.stop()

    app = FastAPI(
        title="icdseq",
        version=version("icdseq"),
        summary="Code death-certificate text to ICD-10.",
        lifespan=lifespan,
        # FastAPI's own documentation pages load scripts from outside.
        docs_url=None,
        redoc_url=None,
        # Its telemetry, which an environment variable can send elsewhere, records addresses and exceptions' messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    api = APIRouter(
        prefix="/api",
        responses={"4XX": {"model": Problem}},
        # For the description; the guard checks the token.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
    )
    for routes in coding_routes(coder, selector), batch_routes(database, worker), review_routes(database, coder):
        api.include_router(routes)
    api.include_router(tabulation_routes(database))
    app.include_router(api)

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers will not run.
    app.mount("/page", StaticFiles(directory=_PAGE))
    for kind in IcdseqError, RequestValidationError, ClientDisconnect, OSError, sqlite3.OperationalError:
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token, guarded=guarded, is_local=is_local)
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        error = _invalid(error)
    elif isinstance(error, OSError | sqlite3.OperationalError):
        error = Refusal(503, storage_problem(error))
    return JSONResponse({"detail": str(error)}, error.status if isinstance(error, Refusal) else 422)


def _invalid(error: RequestValidationError) -> IcdseqError:
    """The first fault and its place. FastAPI's own answer would quote the input."""
    fault = error.errors()[0]
    kind, place = fault["type"], list(fault["loc"])
    if kind == "too_long" and place[-1] in ("lines", "certificates"):
        return Refusal(413, TOO_MANY_LINES)
    if place == ["body"] and isinstance(fault.get("input"), bytes):
        return Refusal(415, "send JSON, with the header Content-Type: application/json")
    # The name of an unknown field, or of a column's role, is the sender's own text.
    if kind == "extra_forbidden":
        return IcdseqError(f"{_place(place[:-1])}: has a field that /openapi.json does not list")
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    cause = cause.replace("less than or equal to", "at most").replace("greater than or equal to", "at least")
    place = place[:1] if kind == "json_invalid" else place[:2] if "columns" in place else place
    return IcdseqError(f"{_place(place)}: {cause}")


def _place(steps: list[str | int]) -> str:
    """Such as "certificate 1, age" for ["body", "certificates", 0, "age"]."""
    names: list[str] = []
    for step in steps[1:]:
        if isinstance(step, int) and names:
            name = names.pop()
            names.append(f"{name[:-1]} {step + 1}" if name.endswith("s") else f"{name}, item {step + 1}")
        else:
            names.append(str(step))
    return ", ".join(names) or "the request"
