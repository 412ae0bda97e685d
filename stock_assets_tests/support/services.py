"""A Redis server and a webhook of the test's own, on loopback."""

import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import redis
from tenacity import Retrying, stop_after_delay, wait_fixed


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://:s3cret@127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", "s3cret"]
        self.process = subprocess.Popen(["redis-server", *flags], cwd=self.folder, stdout=subprocess.DEVNULL)
        Retrying(stop=stop_after_delay(20), wait=wait_fixed(0.05))(redis.from_url(self.url).ping)

    def stop(self):
        self.process.kill()
        self.process.wait()

    @property
    def size(self):
        return redis.from_url(self.url).dbsize()


class Webhook:
    def __init__(self):
        self.lines, self.status, hook = [], 200, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.lines += body["message"].splitlines() * (hook.status == 200)
                self.send_response(hook.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self._server.server_port}/s3cret"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
