"""`poolwise serve`."""

from __future__ import annotations

import logging
import socket
import threading
import webbrowser
from typing import Annotated

from poolwise.api.options import parsing as parse
from poolwise.api.options.shared import Config
from poolwise.api.registry import Given, Option, command

_LOOPBACK = "127.0.0.1"

Port = Annotated[int, Option(parse.whole(0, 65535), "N", "The port; a free one is taken if this is busy.")]
NoBrowser = Annotated[bool, Option(parse.switch, None, "Print the address, and do not open a browser.")]


def _warm_up() -> None:
    """Load the libraries while the browser opens, so that the first result is as quick as the rest."""
    import polars  # noqa: F401

    from poolwise.api.commands.estimate import estimate
    from poolwise.report.files.images import rendered

    rendered(estimate(positives=1, pools=10, size=10), "svg")


@command
def serve(*, port: Port = 8765, no_browser: NoBrowser = False, config: Config = None) -> None:
    """Serve a page on this computer only, until Ctrl-C. Uploads are held in memory, and go nowhere else."""
    given = Given(**locals())
    import waitress

    from poolwise.web.app import create_app

    try:
        listening = socket.create_server((_LOOPBACK, given.port))
    except OSError as error:
        print(f"Port {given.port} is not free ({error.strerror}), so another is used.")
        listening = socket.create_server((_LOOPBACK, 0))
    app = create_app(actual := listening.getsockname()[1])
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app, sockets=[listening], threads=4, ident="poolwise", max_request_body_size=app.config["MAX_CONTENT_LENGTH"]
    )
    address = f"http://{_LOOPBACK}:{actual}/"
    if not given.no_browser:
        threading.Timer(0.3, webbrowser.open, [address]).start()
    _warm_up()
    print(f"poolwise is at {address} (Ctrl-C stops it)", flush=True)
    server.run()
