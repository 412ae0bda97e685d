"""Finding and importing extensions."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import sha256
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from stock_assets.extensions.declarations import Extension
from stock_assets.extensions.registry import Extensions, LoadedExtension, broken
from stock_assets.extensions.user_code import running
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

ENTRY_POINT_GROUP = "stock_assets.extensions"


def load_extensions(names: Sequence[str], folder: Path) -> Extensions:
    """Loads the installed extensions and those named. One that cannot be loaded is returned as broken."""
    loaded = []
    for name in dict.fromkeys((*_installed(), *names)):
        try:
            loaded.append(_loaded(name, folder))
        except StockAssetsError as error:
            loaded.append(broken(name, str(error)))
    return tuple(loaded)


def _loaded(name: str, folder: Path) -> LoadedExtension:
    """A name is a file in the folder, or else a module."""
    path = folder / f"{name}.py"
    if path.exists():
        with running(Message("The extension {name}", name=name)):
            code = path.read_bytes()
        return _executed(path, sha256(code).hexdigest())
    if name in _installed() or _is_importable(name):
        return _imported(name)
    raise StockAssetsError(
        Message(
            "config.json names the extension {name!r}, but there is no file {path} and no module of that name.",
            name=name,
            path=path,
        )
    )


@cache
def _installed() -> list[str]:
    from importlib.metadata import entry_points

    return sorted(entry.module for entry in entry_points(group=ENTRY_POINT_GROUP))


def _is_importable(name: str) -> bool:
    # Finding a module runs the code of its package.
    with running(Message("The extension {name}", name=name)), suppress(ModuleNotFoundError):
        return importlib.util.find_spec(name) is not None
    return False


@cache
def _imported(name: str) -> LoadedExtension:
    with running(Message("The extension {name}", name=name)):
        module = importlib.import_module(name)
    code = Path(module.__file__).read_bytes() if module.__file__ else b""
    return LoadedExtension(name, sha256(code).hexdigest(), _declared(name, module))


class _UncachedLoader(SourceFileLoader):
    """Python's compiled copy would hide an edit that keeps the file's size and is made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


@lru_cache(maxsize=64)
def _executed(path: Path, digest: str) -> LoadedExtension:
    """The file runs again only when it has been edited."""
    loader = _UncachedLoader(f"stock_assets_extension_{path.stem}", str(path))
    module = sys.modules[loader.name] = ModuleType(loader.name)
    module.__file__ = str(path)
    with running(Message("The extension {stem}", stem=path.stem)):
        loader.exec_module(module)
    return LoadedExtension(path.stem, digest, _declared(path.stem, module))


def _declared(name: str, module: ModuleType) -> Extension:
    extension = getattr(module, "EXTENSION", None)
    if not isinstance(extension, Extension):
        raise StockAssetsError(
            Message("The extension {name} must define `EXTENSION = stock_assets.Extension(...)`.", name=name)
        )
    return extension
