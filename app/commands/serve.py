"""icdseq serve"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.commands import options
from icdseq.commands.terminal import say_if_unreachable
from icdseq.selector import Selector, has_sources


def serve(
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Anything but loopback needs a token in ICDSEQ_TOKEN.")] = "127.0.0.1",
    database: Annotated[
        Path | None, Option(help="Where review work is kept.", show_default="in the user's data folder")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page, unless ICDSEQ_TOKEN is set.")] = True,
    models: options.Models = None,
    dictionaries: options.Dictionaries = None,
    lang: Annotated[str | None, Option(help="The language of --dictionary and --tune.")] = None,
    tune: options.Tune = None,
    accuracy: options.BothAccuracies = None,
) -> None:
    """Serve the review page and the HTTP API."""
    from icdseq.service import server

    for_lines, for_causes = options.accuracies(accuracy)
    for_certificates = None if has_sources(models or ()) else models
    coder = options.load_coder(options.read_options(lang, None), for_certificates, dictionaries, tune, for_lines)
    say_if_unreachable(coder)
    selector, token = Selector.load(models, accuracy=for_causes), os.environ.get("ICDSEQ_TOKEN") or None
    server.serve(coder, selector=selector, host=host, port=port, database=database, token=token, browser=browser)
