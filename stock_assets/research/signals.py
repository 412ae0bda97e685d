"""Adding signals: those that the user brings, and those that a model predicts."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.studies.leakage import leakage_cautions
from stock_assets.config.studies import Train
from stock_assets.pipeline.analysis import market_at
from stock_assets.pipeline.signals import require_writable, store_signal
from stock_assets.pipeline.writer import Writer
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.results.model_files import ModelFiles
from stock_assets.storage.results.results import SavedResult, of_kinds
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

DEFAULT_SIGNAL = "prediction"


def add_signal(
    runner: StudyRunner, writer: Writer, name: str, rows: pa.Table, replaces: bool
) -> tuple[int | None, list[str]]:
    """Returns the new version, if anything changed, and the cautions."""
    version, cautions = store_signal(writer, runner.settings, name, rows, "import", replaces)
    first, last = (bound.as_py() for bound in pc.min_max(rows["trade_date"]).values())
    catalog = runner.reader.store.catalog
    calendar = runner.clock.calendar
    if not catalog.rows_by_day("reference_prices", first, last):
        return version, [
            *cautions,
            Message("The store has no analysed bars of these days yet, so no study can use them."),
        ]
    market = market_at(
        runner.reader,
        runner.settings.benchmark,
        calendar,
        catalog.version(),
        calendar.shift(last, 2),
        tail=Tail(first, []),
    )
    return version, cautions + leakage_cautions(market, name.upper(), range(len(market.panel.days)))


def _require_same_model(store: Store, study: Train, signal: str) -> None:
    """Training the same model again, on more days, is what renews its predictions."""
    earlier = [saved for saved in of_kinds(store, "train") if saved.parameters["signal"] == signal]
    if not earlier or not store.catalog.rows_by_day(signal):
        return
    ours = study.model_dump(mode="json", exclude={"signal", "start", "end", "allow_unknown"})
    if not ours.items() <= earlier[0].parameters.items():
        raise StockAssetsError(
            Message(
                "The signal {signal} has the predictions of another model, {id}. Give this one a name of its own with "
                "`--signal`. To replace them, give `--signal {signal}`.",
                signal=signal,
                id=earlier[0].id,
            )
        )


def train(runner: StudyRunner, writer: Writer, study: Train, name: str | None, **extras: Any) -> SavedResult:
    """`name` is the model's in config.json, if it has one."""
    store = writer.store
    settings = runner.settings
    signal = (study.signal or name or DEFAULT_SIGNAL).strip().lower()
    require_writable(store, settings, signal, "train")
    configured = settings.models.get(signal)
    if configured and (runner.as_of is not None or study.model_copy(update={"signal": None}) != configured):
        raise StockAssetsError(
            Message(
                "config.json says how {signal} is trained. To try it otherwise, give another `signal`.", signal=signal
            )
        )
    if not (study.signal or name):
        _require_same_model(store, study, signal)
    study = study.model_copy(update={"signal": signal})
    files = ModelFiles(store.home, signal)
    version, findings = runner.find(study, saved=files, **extras)
    store_signal(writer, settings, signal, findings.tables.pop("predictions"), "train", replaces=True)
    files.drop_unused()
    return runner.save(study, name, writer.by, version, findings)
