"""The stocks that meet a condition on one day, with the values that decided it."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.study import Desk, Findings
from stock_assets.datasets.batches.columns import nullable
from stock_assets.studies import Screen


def run(desk: Desk, study: Screen) -> Findings:
    library, days = desk.library(), desk.days(study.date, study.date)[-1:]
    formula, selection = library.condition(study.formula), desk.market.panel.select(days)
    shown = {library.node("CLOSE"): "close"}
    for text, term in (*formula.outputs.items(), *formula.result.evidence):
        if term.constant is None and term.node is not formula.result.node:
            taken = ("symbol", "trade_date", "name", *map(str.lower, shown.values()))
            shown.setdefault(term.level.node, f"({text})" if text.lower() in taken else text)
    verdicts, *values = desk.market.evaluate([formula.result.node, *shown], selection)
    is_listed = ~desk.market.listings.is_unlisted[selection.rows]
    verdicts[~is_listed] = 0
    undecided, cautions = int(np.isnan(verdicts).sum()), desk.cautions(days, [formula.result.node])
    if undecided == (stocks := int(is_listed.sum())) > 0:
        raise desk.no_value(study.formula, [formula.result.node], selection)
    if undecided:
        reason = desk.why_null([formula.result.node], selection)
        cautions.append(f"{undecided:,} of {stocks:,} stocks could not be judged, and are left out: {reason}.")
    labels = selection.labels()
    columns = {**labels, "name": desk.names(labels["symbol"], days[0])}
    hits = pa.table(columns | dict(zip(shown.values(), map(nullable, values), strict=True))).filter(verdicts == 1)
    summary = {"day": desk.date_of(days[0]), "stocks": stocks, "hits": hits.num_rows, "undecided": undecided}
    return Findings(summary, {"hits": hits}, cautions + desk.universe_cautions(days))
