"""A loopback HTTP server that stands in for one vendor, keeps a log, and can be told to misbehave."""

import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    at: float
    body: bytes = b""


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # How many of the body's bytes are sent before the connection closes. -1 closes it with no reply at all.
    cut_at: int | None = None


DROPPED = Reply(cut_at=-1)


class StandIn:
    """`vendor` maps a request to a body or a reply. `fault` gets the request and that reply, and may return another."""

    def __init__(self, vendor, latency=0.0):
        self.vendor = vendor
        self.latency = latency
        self.fault = None
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            time.sleep(self.latency)
            reply = self.vendor(request)
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            return (self.fault and self.fault(request, reply)) or reply
        finally:
            with self._lock:
                self._at_once -= 1

    def asked(self, part):
        return [request for request in self.requests if part in request.path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _handler(stand_in):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query, keep_blank_values=True))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = stand_in.answer(Request(unquote(url.path), query, self.headers, time.perf_counter(), body))
            self.close_connection = reply.cut_at is not None
            if reply.cut_at != -1:
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply.body[: reply.cut_at])

        do_POST = do_GET

        def log_message(self, *_):
            pass

    return Handler
