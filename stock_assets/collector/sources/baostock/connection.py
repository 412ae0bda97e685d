"""BaoStock's protocol: one request and then one reply, over one TCP connection.

Its own client is not used, because it loops for ever on a closed connection, and takes a broken page for the last one.
"""

import socket
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stock_assets.collector.source import Blocked, FetchError, Unanswered
from stock_assets.text.messages import Message

_VERSION = "00.9.40"
_SEPARATOR = "\x01"
_END = b"<![CDATA[]]>\n"
_HEADER_BYTES = 21
_COMPRESSED = (b"96", b"99", b"9B", b"9D")
_BLACKLISTED = "10001011"
_NOT_LOGGED_IN = "10001001"
_BLACKLIST_SECONDS = 6 * 3600
USER = "anonymous"
# The server drops a connection that is held for long, and another run may be waiting for it.
_MOST_REQUESTS = 300
_IDLE_SECONDS = 2
_WAIT_SECONDS = 300


def message(kind: str, *fields: str) -> bytes:
    body = _SEPARATOR.join(fields)
    text = f"{_VERSION}{_SEPARATOR}{kind}{_SEPARATOR}{len(body):010}{body}".encode()
    return text + f"{_SEPARATOR}{zlib.crc32(text)}\n".encode()


def fields_of(reply: bytes, most_bytes: int) -> list[str]:
    """Returns the fields of a whole reply after its code and message, or raises the error that it holds."""
    try:
        if reply[8:10] in _COMPRESSED:
            unpacker = zlib.decompressobj()
            body = unpacker.decompress(reply[_HEADER_BYTES:], most_bytes)
            if not unpacker.eof:
                raise ValueError
        else:
            text, _, checksum = reply.removesuffix(_END).rpartition(_SEPARATOR.encode())
            if zlib.crc32(text) != int(checksum):
                raise ValueError
            body = text[_HEADER_BYTES:]
        code, said, *fields = body.decode().rstrip("\n").split(_SEPARATOR)
    except (ValueError, zlib.error):
        raise Unanswered(Message("its reply is damaged, or too large"), False) from None
    if code == _BLACKLISTED:
        raise Unanswered(Message("it has put this address on its blacklist"), retry_after=_BLACKLIST_SECONDS)
    if code != "0":
        raise (Unanswered if code == _NOT_LOGGED_IN else FetchError)(
            Message("it answered with the code {code:.20}, {text:.40}", code=code, text=said)
        )
    return fields


class Connection:
    """A second connection from one address gets it blacklisted. So a lock is held for as long as this one is open."""

    def __init__(self, host: str, port: int, lock: Path) -> None:
        self._address = (host, port)
        self._lock = FileLock(lock, thread_local=False)
        self._socket: socket.socket | None = None
        self._in_use = threading.RLock()
        self._requests = 0
        self._idle = threading.Timer(0, self.close)

    def ask(self, request: bytes, timeout: float, most_bytes: int) -> list[str]:
        with self._in_use:
            self._idle.cancel()
            try:
                if self._requests >= _MOST_REQUESTS:
                    self.close()
                    time.sleep(0.2)
                if not self._socket:
                    self._open(timeout)
                    self._exchange(message("00", "login", USER, "123456", "0"), timeout, most_bytes)
                fields = self._exchange(request, timeout, most_bytes)
            except BaseException:
                self.close()
                raise
            self._idle = threading.Timer(_IDLE_SECONDS, self.close)
            self._idle.daemon = True
            self._idle.start()
            return fields

    def close(self) -> None:
        with self._in_use:
            if self._socket:
                with suppress(OSError):
                    self._socket.sendall(message("02", "logout", USER, time.strftime("%Y%m%d%H%M%S")))
                self._socket.close()
            self._socket = None
            self._requests = 0
            self._lock.release(force=True)

    def _open(self, timeout: float) -> None:
        try:
            self._lock.acquire(_WAIT_SECONDS)
            self._socket = socket.create_connection(self._address, timeout)
        except Timeout:
            raise Blocked(Message("another run is using the one connection that it allows")) from None
        except OSError:
            raise Unanswered(Message("it cannot be reached"), False) from None

    def _exchange(self, request: bytes, timeout: float, most_bytes: int) -> list[str]:
        assert self._socket
        reply = bytearray()
        deadline = time.monotonic() + timeout
        self._requests += 1
        try:
            self._socket.sendall(request)
            # A plain reply's length counts characters, and not bytes, so only the ending shows that it is whole.
            while not reply.endswith(_END):
                self._socket.settimeout(max(0.001, deadline - time.monotonic()))
                chunk = self._socket.recv(2**18)
                if not chunk:
                    raise ConnectionResetError
                reply += chunk
                if len(reply) > most_bytes:
                    raise FetchError(
                        Message(
                            "the reply is larger than the limit of {most_bytes:g} MB", most_bytes=most_bytes / 2**20
                        )
                    )
        except TimeoutError:
            raise Unanswered(Message("it did not answer within {timeout:g} seconds", timeout=timeout), False) from None
        except OSError:
            raise Unanswered(Message("the connection closed before the reply was complete")) from None
        return fields_of(bytes(reply), most_bytes)
