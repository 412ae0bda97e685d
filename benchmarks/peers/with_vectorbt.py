"""Only the portfolio and its daily value are timed. The orders are made beforehand."""

import numpy as np
import pandas as pd
import vectorbt
from timing import folder, timed
from vectorbt.portfolio.enums import SizeType

TOP = 50
EVERY = 5
inputs = dict(np.load(folder() / "inputs.npz"))
score = inputs["score"]
opens = inputs["open"]
closes = pd.DataFrame(inputs["close"]).ffill().to_numpy()
sizes = np.full(score.shape, np.nan)
days = np.arange(np.isfinite(score).any(axis=1).argmax(), len(score) - 1, EVERY)
picks = np.argsort(-score[days], axis=1, kind="stable")[:, :TOP]
sizes[days + 1] = 0
sizes[days[:, None] + 1, picks] = 1 / TOP
# A sale that meets a suspension is made when trading resumes.
resumes = np.isfinite(opens) & np.isnan(np.roll(opens, 1, axis=0))
sizes[resumes & (pd.DataFrame(sizes).ffill().to_numpy() == 0)] = 0
# Its sorting of a day's orders takes quadratic time on NaN, so an idle cell orders 0 shares at some value.
values = np.nan_to_num(np.where(np.isnan(opens), closes, opens), nan=1)
kinds = np.where(np.isnan(sizes), SizeType.Amount, SizeType.TargetPercent)
sizes = np.nan_to_num(sizes)


def run():
    portfolio = vectorbt.Portfolio.from_orders(
        closes,
        sizes,
        size_type=kinds,
        direction="longonly",
        price=opens,
        val_price=values,
        fees=0.001,
        init_cash=1e6,
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
    )
    return portfolio.value().to_numpy(), len(portfolio.order_records)


equity, orders = timed(run)
np.savez(folder() / "outputs.npz", equity=equity, orders=orders, day=days.repeat(TOP), stock=picks.ravel())
