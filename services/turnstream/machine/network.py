"""Listening on an address, with errors that say which setting to change."""

import errno
import ipaddress
import socket

from turnstream.contract.errors import Conflict


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int, port_setting: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            flag = port_setting.replace("_", "-")
            message = f"port {port} is in use; stop what uses it, or pass --{flag} with another"
        else:
            message = f"cannot listen on {host}:{port}; check `host` and `{port_setting}`"
        raise Conflict(message, code="cannot_listen") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    return url_for(*listener.getsockname()[:2])


def url_for(host: str, port: int) -> str:
    """How this machine reaches what listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
