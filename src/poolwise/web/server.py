"""`poolwise serve`."""

import logging
import socket
import threading
import webbrowser

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Switch
from poolwise.api.options.inputs import Whole
from poolwise.api.options.source import ConfigOption

_LOOPBACK = "127.0.0.1"


class ServeOptions(ConfigOption):
    port: Option[Whole, int] = Option(
        parse.whole(0, 65535), "N", "Port", "The port; a free one is taken if this is busy.", default=8765
    )
    no_browser: Switch = Switch("No browser", "Print the address, and do not open a browser.")


def _warm_up() -> None:
    """Load the libraries while the browser opens, so that the first result is as quick as the rest."""
    import polars  # noqa: F401

    from poolwise.api.commands.estimate import estimate
    from poolwise.output.files.images import rendered

    rendered(estimate(positives=1, pools=10, size=10), "svg")


@command(ServeOptions)
def serve(options: ServeOptions) -> None:
    """Serve a page on this computer only, until Ctrl-C. Uploads are held in memory, and go nowhere else."""
    import waitress

    from poolwise.web.app import create_app

    try:
        listening = socket.create_server((_LOOPBACK, options.port))
    except OSError as error:
        print(f"Port {options.port} is not free ({error.strerror}), so another is used.")
        listening = socket.create_server((_LOOPBACK, 0))
    app = create_app(actual := listening.getsockname()[1])
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app, sockets=[listening], threads=4, ident="poolwise", max_request_body_size=app.config["MAX_CONTENT_LENGTH"]
    )
    address = f"http://{_LOOPBACK}:{actual}/"
    if not options.no_browser:
        threading.Timer(0.3, webbrowser.open, [address]).start()
    _warm_up()
    print(f"poolwise is at {address} (Ctrl-C stops it)", flush=True)
    server.run()
