"""The study that ranks many factors, and allows for the best of many looking good by chance."""

from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.formula.graph import Node
from stock_assets.analyzer.formula.sets import expanded
from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions, timing_cautions, universe_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.analyzer.studies.scoring import Scorer, decay
from stock_assets.analyzer.studies.significance import p_value, q_values
from stock_assets.config.studies import FactorSet, by_name
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.text.templates import templates_in

_FIGURES = ("ic_mean", "icir", "t_stat", "spread_pct", "turnover_pct")


def run(context: StudyContext, study: FactorSet) -> Findings:
    library = context.library()
    days = context.days_of(study)
    horizon = study.horizon
    nodes: dict[str, Node] = {}
    problems: dict[str, str] = {}
    for name, text in expanded(by_name(study.factors), context.own_factors).items():
        try:
            nodes[name] = library.node(text)
        except StockAssetsError as error:
            problems[name] = str(error).splitlines()[0]
    scorer = Scorer(context, days, study.where, study.prices)
    scored: dict[str, dict[str, Any]] = {}
    evaluated = context.market.evaluate_each(list(nodes.values()), scorer.selection)
    for (name, node), values in zip(nodes.items(), evaluated, strict=True):
        if np.isnan(values).all():
            problems[name] = Message(
                "It has no value: {why_null}.", why_null=context.why_null([node], scorer.selection)
            )
        elif (row := decay(scorer.scores(values, [horizon], study.quantiles), [horizon]).to_pylist()[0])["days"]:
            scored[name] = row
        else:
            problems[name] = Message("No day has enough tradable stocks whose factor and later returns differ.")
    if not scored:
        raise StockAssetsError(Message("No factor could be scored. {0}: {1}").format(*next(iter(problems.items()))))
    ranking = _ranking(scored, study)
    cautions = span_cautions(context, study) + scorer.cautions
    if problems:
        cautions.append(
            Message("{count} of the factors could not be scored. The table `left_out` says why.", count=len(problems))
        )
    used = [*(nodes[name] for name in scored), *scorer.nodes]
    cautions += (
        timing_cautions(used, study.prices) + data_cautions(context, days, used) + universe_cautions(context, days)
    )
    summary = {"first_day": context.date_of(days[0]), "last_day": context.date_of(days[-1]), "horizon": horizon}
    summary |= {"factors": len(scored), "discoveries": sum(ranking["is_discovery"].to_pylist())}
    left_out = pa.table(
        {"factor": list(problems), "reason": list(problems.values())},
        pa.schema({"factor": pa.string(), "reason": pa.string()}),
    )
    return Findings(summary, {"ranking": ranking, "left_out": left_out}, cautions, templates=templates_in(problems))


def _ranking(scored: dict[str, dict[str, Any]], study: FactorSet) -> pa.Table:
    days = [row["days"] for row in scored.values()]
    figures = {name: np.array([row[name] for row in scored.values()], float) for name in _FIGURES}
    # Overlapping returns count as one observation for each horizon.
    p = np.array(
        [np.nan if t != t else p_value(t, n // study.horizon - 1) for t, n in zip(figures["t_stat"], days, strict=True)]
    )
    q = q_values(p)
    table = table_of(
        factor=pa.array(scored),
        days=days,
        **figures,
        p_value=p,
        q_value=q,
        is_discovery=q <= study.false_discovery_pct / 100,
    )
    return table.take(np.argsort(-np.abs(figures["t_stat"]), kind="stable"))
