"""The factor study, which measures how well a factor predicted returns."""

import warnings

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.panel.listing import delisting_rows
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions, timing_cautions, universe_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.analyzer.studies.factor_details import details
from stock_assets.analyzer.studies.scoring import Scorer, Scores, decay
from stock_assets.analyzer.studies.unknown_inputs import require_known
from stock_assets.analyzer.trading.statistics import DAYS_A_YEAR, LEAST_DAYS_TO_ANNUALISE
from stock_assets.config.studies import Factor
from stock_assets.text.caution import Caution
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def run(context: StudyContext, study: Factor) -> Findings:
    market = context.market
    days = context.days_of(study)
    horizons = sorted(set(study.horizons))
    node = context.library().node(study.formula)
    selection = market.panel.select(days)
    values = market.evaluate([node], selection)[0]
    scorer = Scorer(context, days, study.where, study.prices)
    cautions = require_known(context, study.formula, node, values, selection, scorer.is_eligible)
    nodes = [node, *scorer.nodes]
    scores = scorer.scores(values, horizons, study.quantiles)
    values[~scorer.is_eligible] = np.nan
    cautions += scorer.cautions + timing_cautions(nodes, study.prices)
    if np.isnan(scores.ic).all():
        raise StockAssetsError(
            Message(
                "No day has {least} tradable stocks whose factor and later returns differ.",
                least=max(3, study.quantiles),
            )
        )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        tables = _tables(scores, scorer.dates, horizons)
        tables |= {
            "by_year": _by_year(scores, scorer.dates, horizons),
            "after_costs": _after_costs(scores, horizons, study.cost_pct),
        }
    scored = np.flatnonzero(scores.stocks)
    summary = {"first_day": context.date_of(days[scored[0]]), "last_day": context.date_of(days[scored[-1]])}
    summary |= {"mean_stocks": scores.stocks[scored].mean()} | tables["decay"].to_pylist()[0]
    if study.details:
        figures, further = details(market, scorer, values, horizons[0])
        summary = summary | figures
        tables = tables | further
    uneven = np.count_nonzero(np.isnan(scores.returns[:, 0]).any(axis=1) & ~np.isnan(scores.market[:, 0]))
    if uneven:
        cautions.append(
            Message(
                "Ties leave a middle quantile empty on {uneven:,} days, so the quantiles' returns are of different "
                "days. Compare `excess_pct`.",
                uneven=uneven,
            )
        )
    cautions[:0] = span_cautions(
        context, study, days[scored[0]], Message("{formula!r} could not be scored before", formula=study.formula)
    )
    cautions += _of_delisting(market, selection, values)
    cautions += data_cautions(context, days, nodes) + universe_cautions(context, days)
    return Findings(summary, tables, cautions)


def _of_delisting(market: Market, selection: Selection, values: np.ndarray) -> list[str]:
    rows = delisting_rows(market)
    count = np.count_nonzero(~np.isnan(selection.column(values)[rows])) if len(rows) else 0
    if not count:
        return []
    text = Message(
        "{count:,} of the bars with a value are in a delisting period. NOT IS_DELISTING leaves them out.", count=count
    )
    return [Caution(text, count / np.count_nonzero(~np.isnan(values)))]


def _tables(scores: Scores, dates: np.ndarray, horizons: list[int]) -> dict[str, pa.Table]:
    ic = scores.ic
    returns = 100 * scores.returns
    scored = np.flatnonzero(scores.stocks)
    day, horizon, quantile = np.nonzero(np.isfinite(returns))
    each_horizon, each_quantile = np.indices(returns.shape[1:]).reshape(2, -1)
    return {
        "decay": decay(scores, horizons),
        "quantiles": table_of(
            horizon=np.take(horizons, each_horizon),
            quantile=each_quantile + 1,
            days=np.isfinite(returns).sum(axis=0).ravel(),
            return_pct=np.nanmean(returns, axis=0).ravel(),
            excess_pct=np.nanmean(returns - 100 * scores.market[..., None], axis=0).ravel(),
        ),
        "ic": table_of(
            trade_date=dates[scored],
            stocks=scores.stocks[scored],
            **{f"ic_{days_ahead}": ic[scored, place] for place, days_ahead in enumerate(horizons)},
        ),
        "daily_quantiles": table_of(
            trade_date=dates[day],
            horizon=np.take(horizons, horizon),
            quantile=quantile + 1,
            return_pct=returns[day, horizon, quantile],
        ),
    }


def _by_year(scores: Scores, dates: np.ndarray, horizons: list[int]) -> pa.Table:
    years = dates[: len(scores.ic)].astype("M8[Y]").astype(int) + 1970
    return pa.concat_tables(
        decay(scores, horizons, years == year).add_column(0, "year", [[year] * len(horizons)])
        for year in np.unique(years[np.isfinite(scores.ic).any(axis=1)]).tolist()
    )


def _after_costs(scores: Scores, horizons: list[int], cost_pct: float) -> pa.Table:
    """Holds the top quantile, and pays for the part of it that changes. A shares can seldom be sold short."""
    top = 100 * np.nanmean(scores.returns[..., -1], axis=0)
    excess = 100 * np.nanmean(scores.returns[..., -1] - scores.market, axis=0)
    cost = cost_pct * np.nanmean(scores.turnover, axis=0)
    days_a_year = DAYS_A_YEAR if np.count_nonzero(scores.stocks) >= LEAST_DAYS_TO_ANNUALISE else np.nan
    return table_of(
        horizon=horizons,
        cost_pct=cost,
        net_return_pct=top - cost,
        net_excess_pct=excess - cost,
        annual_net_excess_pct=(excess - cost) * days_a_year / horizons,
    )
