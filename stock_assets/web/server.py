"""Serving the workbench, alone or beside Dagster's UI."""

import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import uvicorn

from stock_assets.config.home import Home
from stock_assets.config.settings import WebSettings
from stock_assets.reports.pages import workbench_url
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.web.application import application
from stock_assets.web.guard import Guard
from stock_assets.web.workbench import Workbench


@contextmanager
def _server(
    home: Home, settings: WebSettings, port: int, ui_port: int | None, say: Callable[[str], None]
) -> Iterator[tuple[uvicorn.Server, socket.socket]]:
    if not settings.is_local and not settings.password:
        raise StockAssetsError(
            Message("To listen on {host}, the workbench needs `web.password` in config.json.", host=settings.host)
        )
    certificate, key = (None, None) if settings.is_local else _certificate(home, settings, say)
    with socket.create_server((settings.host, port)) as listener, closing(Workbench(home, ui_port)) as workbench:
        config = uvicorn.Config(
            application(workbench, Guard(home, settings)),
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        yield uvicorn.Server(config), listener


def _certificate(home: Home, settings: WebSettings, say: Callable[[str], None]) -> tuple[Path, Path | None]:
    """Returns the files of the certificate and of its key, if that has one of its own."""
    from stock_assets.web.certificate import fingerprint, own_certificate

    try:
        certificate = home.path / settings.certificate if settings.certificate else own_certificate(home, settings.host)
        key = home.path / settings.key if settings.certificate and settings.key else None
        # The empty password keeps an enciphered key from asking for one at the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except (OSError, ValueError) as error:
        raise StockAssetsError(
            Message(
                "The workbench's certificate cannot be used: {error}. See `web.certificate` and `web.key`, or delete "
                "workbench.pem in the home.",
                error=error,
            )
        ) from None
    if not settings.certificate:
        say(
            Message(
                "A browser will not know this home's certificate. Accept it if its SHA-256 is {fingerprint}.",
                fingerprint=fingerprint(certificate),
            )
        )
    return certificate, key


def _address(settings: WebSettings, port: int) -> str:
    return Message("The workbench is at {workbench_url}.", workbench_url=workbench_url(settings, port))


def _not_free(settings: WebSettings, port: int, error: OSError) -> str:
    why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
    return Message(
        "The workbench cannot listen on {host}:{port}: {why}. Set `report_port`.",
        host=settings.host,
        port=port,
        why=why,
    )


def serve_workbench(home: Home, settings: WebSettings, port: int, say: Callable[[str], None]) -> None:
    try:
        with _server(home, settings, port, None, say) as (server, listener):
            say(Message("{address} Press Ctrl-C to stop.", address=_address(settings, port)))
            server.run([listener])
    except KeyboardInterrupt:
        pass
    except OSError as error:
        raise StockAssetsError(_not_free(settings, port, error)) from None


@contextmanager
def serving_workbench(
    home: Home, settings: WebSettings, port: int, ui_port: int | None, say: Callable[[str], None]
) -> Iterator[None]:
    """Serves it in a thread. A port that is taken must not keep the pipeline from running."""
    with ExitStack() as stack:
        try:
            server, listener = stack.enter_context(_server(home, settings, port, ui_port, say))
        except OSError as error:
            say(_not_free(settings, port, error))
        else:
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 5)
            stack.callback(setattr, server, "should_exit", True)
            say(_address(settings, port))
        yield
