"""Listening on loopback."""

import errno
import logging
import socket

from flask import Flask
from werkzeug.serving import BaseWSGIServer, make_server

from segcli.errors import InputError

HOST = "127.0.0.1"
USUAL_PORT = 8642
"""This port is tried first, so that a page left open finds the server again after a restart."""


def listen(port: int | None) -> socket.socket:
    """Without a `port`, listen on the usual one, or else on any that is free."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise InputError(f"port {port} {cause}; choose another, or leave --port out") from error


def server_for(app: Flask, listener: socket.socket) -> BaseWSGIServer:
    """Each request has a thread, so that a stroke is stored while the last is still being cut."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    return make_server(HOST, listener.getsockname()[1], app, threaded=True, fd=listener.fileno())
