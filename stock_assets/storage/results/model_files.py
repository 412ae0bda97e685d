"""A signal's trained models, each as a text file in the home. They can be deleted, and are then trained again."""

from contextlib import suppress
from hashlib import sha256

from stock_assets.config.home import Home
from stock_assets.storage.files import replacing


class ModelFiles:
    """A file's name is its key and the start of its checksum, so a damaged one is never used."""

    def __init__(self, home: Home, signal: str) -> None:
        self._folder = home.models / signal
        self._used: set[str] = set()

    def get(self, key: str) -> str | None:
        for path in self._folder.glob(f"{key}-*.txt"):
            with suppress(OSError):
                text = path.read_bytes()
                if path.name == self._name(key, text):
                    self._used.add(path.name)
                    return text.decode()
        return None

    def put(self, key: str, text: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        name = self._name(key, text.encode())
        self._used.add(name)
        with replacing(self._folder / name) as temporary:
            temporary.write_bytes(text.encode())

    def drop_unused(self) -> None:
        for path in self._folder.glob("[0-9]*.txt"):
            if path.name not in self._used:
                path.unlink(missing_ok=True)

    @staticmethod
    def _name(key: str, text: bytes) -> str:
        return f"{key}-{sha256(text).hexdigest()[:8]}.txt"
