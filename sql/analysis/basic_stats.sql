WITH day_sizes AS (
    SELECT trade_date, count(*) AS stocks FROM kline GROUP BY trade_date
),
days AS (
    SELECT
        trade_date,
        row_number() OVER in_order AS position,
        count(*) FILTER (stocks IS NULL) OVER in_order AS absent_so_far,
        2 * lag(stocks) OVER in_order >= stocks AS follows_a_full_day
    FROM (SELECT unnest($calendar::DATE[]) AS trade_date)
    LEFT JOIN day_sizes USING (trade_date)
    WINDOW in_order AS (ORDER BY trade_date)
),
-- A bar that a rule rejected, unlike a placeholder, shows that the stock traded.
rejected AS (
    SELECT DISTINCT symbol, trade_date FROM quarantine WHERE dataset = 'kline' AND reasons NOT LIKE 'traded%'
),
bars AS (
    SELECT
        symbol, trade_date, high, low, close, pre_close, volume,
        lag(close) OVER by_stock AS previous_close,
        lag(volume) OVER by_stock AS previous_volume,
        lag(trade_date) OVER by_stock AS previous_day,
        position - lag(position) OVER by_stock AS gap,
        -- A gap is a suspension only if the store has the days in it. Otherwise the previous bar is not known.
        gap = 1 OR (gap <= $lookback AND absent_so_far = lag(absent_so_far) OVER by_stock AND follows_a_full_day)
            AS is_unbroken
    FROM kline
    JOIN days USING (trade_date)
    WINDOW by_stock AS (PARTITION BY symbol ORDER BY trade_date)
),
referenced AS (
    SELECT
        bars.*,
        is_unbroken AND NOT coalesce(rejected.trade_date > previous_day, false) AS has_previous,
        nullif(coalesce(pre_close, CASE WHEN has_previous THEN previous_close END), 0) AS reference
    FROM bars
    ASOF LEFT JOIN rejected ON rejected.symbol = bars.symbol AND rejected.trade_date < bars.trade_date
    WHERE bars.trade_date IN (SELECT unnest($days::DATE[]))
)
SELECT
    symbol,
    trade_date,
    round((close / reference - 1) * 100, 8) AS return_pct,
    CASE WHEN has_previous THEN round((volume / nullif(previous_volume, 0) - 1) * 100, 8) END AS volume_change_pct,
    round((high - low) / reference * 100, 8) AS amplitude_pct,
    CASE WHEN pre_close IS NOT NULL THEN 'pre_close' WHEN reference IS NOT NULL THEN 'previous_close' END
        AS return_basis
FROM referenced
ORDER BY symbol, trade_date
