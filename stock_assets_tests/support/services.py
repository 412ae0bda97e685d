"""Servers of the test's own, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg2
import redis
from tenacity import Retrying, stop_after_delay, wait_fixed


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


class RedisServer:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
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


def postgres_programs():
    """Debian keeps them off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class PostgresServer:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())
        self.port = free_port()
        self.url = f"postgresql://tester:s3cret%40@127.0.0.1:{self.port}"
        # It refuses to run as root.
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            self._options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        (self.folder / "password").write_text("s3cret@")
        flags = ["-D", "data", "-U", "tester", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run([postgres_programs() / "initdb", *flags], check=True, **self._options)
        self.start()

    def start(self):
        flags = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.process = subprocess.Popen([postgres_programs() / "postgres", *flags], **self._options)
        Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.05))(self.execute, "SELECT")

    def execute(self, statement):
        with closing(psycopg2.connect(f"{self.url}/postgres")) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)

    def new_database(self):
        name = "home_" + uuid.uuid4().hex
        self.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Webhook:
    def __init__(self):
        self.lines = []
        self.status = 200
        hook = self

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
