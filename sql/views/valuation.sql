WITH bonuses AS (
    SELECT symbol, ex_date AS since, product(1 + sum(bonus_shares)) OVER (PARTITION BY symbol ORDER BY ex_date) AS grown
    FROM corporate_actions
    WHERE bonus_shares != 0
    GROUP BY symbol, ex_date
),
changes AS (
    SELECT share_changes.*, coalesce(grown, 1) AS grown
    FROM share_changes
    ASOF LEFT JOIN bonuses ON bonuses.symbol = share_changes.symbol AND since <= change_date
),
-- The price drops on the ex-date, and the bonus shares may be listed only days later. They count from the ex-date.
counts AS (
    SELECT
        days.symbol,
        days.since,
        total_shares * coalesce(bonuses.grown, 1) / changes.grown AS total_shares,
        nullif(float_shares, 0) * coalesce(bonuses.grown, 1) / changes.grown AS float_shares
    FROM (SELECT symbol, change_date AS since FROM share_changes UNION SELECT symbol, since FROM bonuses) AS days
    ASOF JOIN changes ON changes.symbol = days.symbol AND change_date <= days.since
    ASOF LEFT JOIN bonuses ON bonuses.symbol = days.symbol AND bonuses.since <= days.since
    UNION ALL
    SELECT DISTINCT symbol, ({known_through}) + 1, NULL, NULL FROM share_changes
),
periods AS (
    SELECT *, lead(since, 1, DATE '9999-12-31') OVER (PARTITION BY symbol ORDER BY since) AS replaced
    FROM counts
    WHERE since <= ({known_through}) OR total_shares IS NULL
),
-- Joining by month as well keeps each bar from meeting every period of its stock.
months AS (
    SELECT *, unnest(range(
        date_diff('month', DATE '1990-01-01', since), date_diff('month', DATE '1990-01-01', replaced) + 1
    )) AS month
    FROM periods
    WHERE total_shares IS NOT NULL
),
dividend_months AS (
    SELECT *, unnest(range(
        date_diff('month', DATE '1990-01-01', since), date_diff('month', DATE '1990-01-01', replaced) + 1
    )) AS month
    FROM (SELECT *, lead(since) OVER (PARTITION BY symbol ORDER BY since) AS replaced FROM ({trailing_dividends}))
    WHERE trailing_cash IS NOT NULL
),
both_counts AS (
    SELECT
        kline.symbol, kline.trade_date, close, volume, turnover_pct, pe_ttm, pb, ps_ttm,
        coalesce(dividend_yield_pct, 100 * trailing_cash / close) AS dividend_yield_pct,
        coalesce(published.total_shares, total_value / close) AS stated_total,
        coalesce(published.float_shares, float_value / close) AS stated_float,
        months.total_shares AS changed_total,
        months.float_shares AS changed_float,
        -- A vendor can raise its count weeks before the bonus issue that causes it.
        stated_total IS NOT NULL AND coalesce(abs(ln(stated_total / changed_total)) < 0.2, true) AS is_stated
    FROM kline
    LEFT JOIN published_valuation AS published USING (symbol, trade_date)
    LEFT JOIN months
        ON months.symbol = kline.symbol AND months.month = date_diff('month', DATE '1990-01-01', kline.trade_date)
            AND months.since <= kline.trade_date AND kline.trade_date < months.replaced
    LEFT JOIN dividend_months AS paid
        ON paid.symbol = kline.symbol AND paid.month = date_diff('month', DATE '1990-01-01', kline.trade_date)
            AND paid.since <= kline.trade_date AND kline.trade_date < paid.replaced
),
chosen AS (
    SELECT
        *,
        round(if(is_stated, stated_total, changed_total)) AS total_shares,
        round(if(is_stated OR changed_total IS NULL, coalesce(stated_float, changed_float), changed_float))
            AS float_shares
    FROM both_counts
)
SELECT
    symbol,
    trade_date,
    total_shares,
    float_shares,
    total_shares * close AS total_value,
    float_shares * close AS float_value,
    coalesce(turnover_pct, 100 * volume / float_shares) AS turnover_pct,
    pe_ttm,
    pb,
    ps_ttm,
    dividend_yield_pct,
    CASE WHEN is_stated THEN 'published' WHEN changed_total IS NOT NULL THEN 'share_changes' END AS shares_basis
FROM chosen
