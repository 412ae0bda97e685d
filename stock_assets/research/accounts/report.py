"""The report on a real account."""

from datetime import date

from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.trading.accounts.allocation import Allocation
from stock_assets.analyzer.trading.accounts.doubts import cautions_of, faults, why_behind
from stock_assets.analyzer.trading.accounts.ledger import ledger_of
from stock_assets.analyzer.trading.accounts.performance import performance
from stock_assets.analyzer.trading.accounts.reconciliation import cash_mismatches, share_mismatches
from stock_assets.config.studies import Backtest
from stock_assets.research.accounts.ledgers import records_of_account, require_begun
from stock_assets.research.accounts.sub_accounts import beside_paper_accounts
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.results.results import SavedResult
from stock_assets.text.caution import VOIDS, Caution, worst_first
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

KIND = "account"


def account_report(runner: StudyRunner, account: str, day: date | None, by: Provenance) -> SavedResult:
    """The report runs to `day`, or else to the last day of which the ledger knows."""
    calendar = runner.clock.calendar
    version = runner.reader.store.catalog.checked_version(runner.as_of)
    query = runner.reader.over(version=version)
    records = records_of_account(runner, account, version)
    last = min(day or records.last_day, max(records.last_day, runner.clock.last_finished_day))
    last = last if calendar.is_open(last) else calendar.shift(last, -1)
    require_begun(records, last)
    ledger = ledger_of(records, query, calendar, last)
    market, of_market = _market(runner, version, last)
    findings = performance(ledger, market)
    if len(records.orders):
        compared = beside_paper_accounts(runner, Allocation(ledger, query), by)
        findings.tables |= compared.tables
        findings.cautions += compared.cautions
    # A mismatch that has ended still leaves the returns of its days wrong.
    mismatches = [mismatch.text for mismatch in (*cash_mismatches(ledger), *share_mismatches(ledger))]
    wrong = dict.fromkeys(filter(None, (*faults(ledger), *mismatches[:10], why_behind(records, query, calendar, last))))
    voiding = [Caution(text, VOIDS) for text in wrong]
    findings.cautions = worst_first([*voiding, *cautions_of(ledger), *of_market, *findings.cautions])
    return runner.save_as(KIND, {"account": account, "date": str(last)}, account, by, version, findings)


def _market(runner: StudyRunner, version: int, last: date) -> tuple[Market | None, list[str]]:
    catalog = runner.reader.store.catalog
    has_only_funds = catalog.is_written("fund_kline", version) and not catalog.is_written(STOCKS.bars, version)
    try:
        context, cautions = runner.context(Backtest(end=last, market="fund" if has_only_funds else None), version)
    except StockAssetsError as error:
        return None, [Message("There is no benchmark and no attribution. {error}", error=error)]
    return context.market, cautions
