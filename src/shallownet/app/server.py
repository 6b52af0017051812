"""Starting and stopping the server."""

import contextvars
import os
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress

from shallownet.app.store import WorkFolder
from shallownet.errors import InputError, notice

HOST = "127.0.0.1"
#: The same on every machine, so that a link to the playground opens on another person's app.
USUAL_PORT = 8642
# A laptop's lid or a throttled background tab must not cost the page its connection.
_RECONNECT_SECONDS = 30
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<rect width="32" height="32" rx="7" fill="#0072b2"/><path d="M5 24C19 24 13 8 27 8" '
    'fill="none" stroke="#fff" stroke-width="3.5" stroke-linecap="round"/></svg>'
)


def serve(
    port: int | None, folder: WorkFolder, announce: Callable[[str], None], *, browser: bool
) -> None:
    """Serve until interrupted. `announce` is given the link, which works from then on."""
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # so that scratch files are deleted
        signal.signal(getattr(signal, name), signal.default_int_handler)
    with (
        _listening(USUAL_PORT if port is None else port) as listener,
        closing(folder),
        suppress(KeyboardInterrupt),
    ):
        token, ticket = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token="
        announce(address + token)
        if browser:  # others on this machine can read its command line, so that link works once
            threading.Thread(target=webbrowser.open, args=[address + ticket], daemon=True).start()
        # In a context of its own, no notice or progress of a request goes to the terminal.
        contextvars.Context().run(_run, listener, folder, token, ticket)


def _listening(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    try:
        return socket.create_server((HOST, port))
    except OSError:
        listener = socket.create_server((HOST, 0))
        notice(f"Port {port} is in use, so the app listens on {listener.getsockname()[1]}.")
        return listener


def _run(listener: socket.socket, folder: WorkFolder, token: str, ticket: str) -> None:
    os.environ["NICEGUI_STORAGE_PATH"] = str(folder.draft())  # read on import
    import uvicorn
    from fastapi import FastAPI
    from nicegui import ui

    from shallownet.app import pages
    from shallownet.app.guard import TokenGuard

    site = FastAPI(openapi_url=None)
    with pages.registered(folder):
        ui.run_with(
            site,
            title="shallownet",
            favicon=_ICON,
            dark=None,
            language="en-US",
            binding_refresh_interval=None,
            reconnect_timeout=_RECONNECT_SECONDS,
            gzip_middleware_factory=None,
            tailwind=False,
            show_welcome_message=False,
        )
        config = uvicorn.Config(
            TokenGuard(site, listener.getsockname()[1], token, ticket),
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])
