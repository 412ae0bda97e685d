WITH periods AS (
    SELECT *, lead(since, 1, DATE '9999-12-31') OVER (PARTITION BY symbol ORDER BY since) AS replaced
    FROM (
{share_periods}
    )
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
        {dividend_yield} AS dividend_yield_pct,
        {stated_total} AS stated_total,
        {stated_float} AS stated_float,
        months.total_shares AS changed_total,
        months.float_shares AS changed_float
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
{chosen_shares}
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
