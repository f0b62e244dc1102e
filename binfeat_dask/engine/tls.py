"""TLS in which one broken connection does not break the others.

With newer releases of OpenSSL, such as 3.6, Python leaves a socket's system error in its thread's queue of
errors. Every other connection of that thread then reports it as its own. So a worker that left would cut
the client off from its scheduler.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Security


def _clearing(call: Callable[..., Any]) -> Any:
    def cleared(*arguments: Any, **options: Any) -> Any:
        try:
            return call(*arguments, **options)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):
                # Python has no call that empties the queue, but does so as it refuses a cipher.
                with suppress(ssl.SSLError):
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return cleared


class _Socket(ssl.SSLSocket):
    read = _clearing(ssl.SSLSocket.read)
    send = _clearing(ssl.SSLSocket.send)
    do_handshake = _clearing(ssl.SSLSocket.do_handshake)


def _mended(arguments: dict[str, Any]) -> dict[str, Any]:
    if context := arguments["ssl_context"]:
        context.sslsocket_class = _Socket
    return arguments


class MendedSecurity(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _mended(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _mended(super().get_listen_args(role))


def dask_setup(server: Any) -> None:
    """For Dask's `--preload`. A worker's contexts are made before we can reach them."""
    ssl.SSLContext.sslsocket_class = _Socket
