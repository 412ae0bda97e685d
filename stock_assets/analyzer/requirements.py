"""What the formulas of a study or of the settings read, without running them."""

from datetime import date

from stock_assets.analyzer.engine.program import bars_needed
from stock_assets.analyzer.formula.alpha158 import ALPHA158
from stock_assets.analyzer.formula.fields import FIELDS, field_named
from stock_assets.analyzer.formula.graph import Node, ancestry, fields_of
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.lots import mixes_lots
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL
from stock_assets.analyzer.formula.sets import expanded
from stock_assets.analyzer.formula.terms import STARTS_LATE
from stock_assets.analyzer.panel.instruments import INSTRUMENTS, STOCKS
from stock_assets.config.settings import Settings
from stock_assets.config.studies import FactorSet, Strategy, Study, by_name
from stock_assets.datasets import origins
from stock_assets.datasets.factors import DATASET as FACTORS
from stock_assets.extensions.registry import broken_extensions
from stock_assets.market.calendar import Calendar
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_READ_BY_SCRIPTS = (origins.REPORTS, origins.SHARES, origins.MEMBERS, origins.INDUSTRY, origins.NAMES)


def _library(study: Study, settings: Settings) -> Library:
    """Returns the library for a study's formulas, in which each swept name has its first value."""
    swept = study.sweep if isinstance(study, Strategy) else {}
    options = study.swept_options if isinstance(study, Strategy) else {}
    constants = {name: values[0] for name, values in swept.items() if name not in options and study.formulas}
    return Library({**settings.factors, **constants})


def _formulas(study: Study, settings: Settings, library: Library) -> list[str]:
    """A set of factors is ranked even if some of them cannot be read, so those are left out here."""
    texts = list(expanded(by_name(study.formulas), settings.factors).values())
    return [text for text in texts if _is_readable(library, text)] if isinstance(study, FactorSet) else texts


def _is_readable(library: Library, text: str) -> bool:
    try:
        library.parse(text)
    except StockAssetsError:
        return False
    return True


def _parse_conditions(study: Study, library: Library) -> None:
    for name, traits in study.options().items():
        text = getattr(study, name)
        if text and traits.shape == "condition":
            library.condition(text)


def cautions_of(study: Study, settings: Settings) -> list[str]:
    library = _library(study, settings)
    texts = set(study.formulas)
    _parse_conditions(study, library)
    in_lots = [
        Caution(
            Message(
                "In {text!r}, volume is in shares, where TDX has lots of 100. For lots, start with @tdx. If you mean "
                "shares, write VOLUME.",
                text=text,
            ),
            VOIDS,
        )
        for text in _formulas(study, settings, library)
        if text in texts and mixes_lots(library, text)
    ]
    return [*in_lots, *dict.fromkeys(library.cautions)]


def nodes_of(study: Study, settings: Settings) -> list[Node]:
    """Returns a node for each of the study's formulas, or raises an error that says what is wrong with one."""
    library = _library(study, settings)
    _parse_conditions(study, library)
    nodes = list(map(library.node, _formulas(study, settings, library)))
    instrument = INSTRUMENTS[study.market_name]
    for name in fields_of(nodes):
        kind = field_named(name).origin.only_of
        if kind and kind not in [part.plural for part in instrument.parts]:
            raise StockAssetsError(
                Message(
                    "The formula needs {name}, which is known for {kind} and not for {instrument}.",
                    name=name,
                    kind=Message(kind),
                    instrument=instrument.plural,
                )
            )
    roles = study.roles if isinstance(study, Strategy) else {}
    others = nodes if "exit" not in roles else [library.node(roles[role]) for role in roles if role != "exit"]
    for name in (name for name in fields_of(others) if field_named(name).origin is origins.POSITION):
        raise StockAssetsError(Message("{name} is about a holding, so only a strategy's `exit` can use it.", name=name))
    return nodes


def tables_of(study: Study, settings: Settings) -> list[str]:
    parts = INSTRUMENTS[study.market_name].parts
    fields = map(field_named, fields_of(nodes_of(study, settings)))
    tables = {table for part in parts for table in (part.bars, *part.adjusted_by)}
    tables |= {"stock_list"} if STOCKS in parts else set()
    tables |= {table for field in fields if not field.origin.is_of_own_bars for table in field.tables}
    if isinstance(study, Strategy):
        tables |= {"index_kline", *(table for part in parts for table in part.traded_by if study.rules)}
        tables |= set(field_named("INDUSTRY").tables if study.reads_industries else ())
        if study.rules and study.trades_within_days:
            tables |= {"minute_kline", "limit_details"}
        if study.script and STOCKS in parts:
            tables |= {table for origin in _READ_BY_SCRIPTS for table in origin.tables} - {"realtime"}
    return sorted(tables | ({"price_limits"} if study.reads_limits else set()))


def known_tables_of(study: Study, settings: Settings) -> list[str]:
    """Returns none for a study that cannot be read while an extension is broken."""
    try:
        return tables_of(study, settings)
    except StockAssetsError:
        if broken_extensions():
            return []
        raise


def require_no_formula(name: str, settings: Settings) -> None:
    """A study is run by giving its name where a formula goes, so it would take that formula's place unseen.

    Nobody ranks by a condition such as LIMIT_UP, so a strategy may be called after one.
    """
    is_condition = name.upper() in FIELDS and FIELDS[name.upper()].is_condition
    if name.upper() in Library(settings.factors).known() and not is_condition:
        raise StockAssetsError(
            Message(
                "{name} already has a meaning in formulas, so a study cannot have that name. Choose another, such as "
                "my_{name}.",
                name=name,
            )
        )


def check_formulas(settings: Settings) -> None:
    where = "factors"
    try:
        taken = set(map(str.lower, settings.factors)) & set(map(str.lower, FACTORS.names))
        if taken:
            raise StockAssetsError(
                Message("The table `factors` already has a column {taken}. Choose another name.", taken=min(taken))
            )
        read = fields_of(map(Library(settings.factors).node, settings.factors))
        added = [name for name in read if field_named(name).origin.is_for_studies]
        if added:
            raise StockAssetsError(Message("A stored factor cannot read {added}. A study can.", added=added[0]))
        if "MODEL_CHOICE" in read:
            raise StockAssetsError(
                Message("A stored factor cannot read MODEL_CHOICE, which is chosen from the stored factors.")
            )
        where = "model_choice"
        stored = {*FACTORS.formulas, *settings.factors, *(ALPHA158 if settings.alpha158 else ())}
        unknown = {name.removeprefix("-") for name in settings.model_choice.factors} - stored
        if unknown:
            raise StockAssetsError(
                Message("The table `factors` has no column {unknown}. Add it under `factors`.", unknown=min(unknown))
            )
        if broken_extensions():
            # A study may read one of its fields, and says so when it runs.
            return
        for key, studies in settings.studies.items():
            for name, study in studies.items():
                where = f"{key}.{name}"
                if isinstance(study, Strategy) and study.script:
                    continue
                if not nodes_of(study, settings) or (isinstance(study, Strategy) and not (study.rank or study.entry)):
                    raise StockAssetsError(Message("It needs `rank`, or `entry` and `exit`, or a `script`."))
    except StockAssetsError as error:
        raise StockAssetsError(Message("config.json, {where}: {error}", where=where, error=error)) from None


def needs_every_stock(settings: Settings) -> bool:
    """Tells whether one of the user's factors can change for a stock whose own bars and reports have not."""
    nodes = ancestry(map(Library(settings.factors).node, settings.factors))
    is_shared = any(field_named(name).origin.is_shared for name in fields_of(nodes))
    return is_shared or any(node.op >= FIRST_CROSS_SECTIONAL or node.name == STARTS_LATE for node in nodes)


def days_of(study: Study, settings: Settings, calendar: Calendar) -> tuple[date, date] | None:
    """Returns the first and last day that a study reads, windows included, or None if it takes whatever is stored."""
    first = getattr(study, "date", None) or getattr(study, "start", None)
    if first is None or study.market_name != "stock":
        return None
    reach = max(map(bars_needed, nodes_of(study, settings)), default=1) - 1
    return calendar.shift(first, -reach) if reach else first, study.last_day or date.max
