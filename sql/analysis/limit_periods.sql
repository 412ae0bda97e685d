-- The periods of each stock that bear on its limits from $first on. Those of one kind do not overlap.
WITH days AS (
    SELECT trade_date, lag(trade_date) OVER in_order AS day_before
    FROM (SELECT unnest($calendar::DATE[]) AS trade_date)
    WINDOW in_order AS (ORDER BY trade_date)
),
resumptions AS (
    SELECT symbol, trade_date
    FROM reference_prices JOIN days USING (trade_date)
    WHERE trade_date >= $first::DATE - 30 AND previous_day IS DISTINCT FROM day_before
),
-- A stock is halted for a day when its status changes. So a status outlasts its evidence until the next halt.
statuses AS (
    SELECT
        *,
        least(
            last_day + 30,
            lead(first_day) OVER (PARTITION BY symbol ORDER BY first_day) - 1,
            (SELECT min(trade_date) - 1 FROM resumptions WHERE symbol = st_periods.symbol AND trade_date > last_day)
        ) AS until
    FROM st_periods
    WHERE last_day + 30 >= $first
),
-- A whole file of former names shows that a stock kept its name from its last change, if any, to the file's day.
former_names AS (
    SELECT symbol, max(end_date) + 1 AS renamed FROM name_changes WHERE source = 'tdx' GROUP BY symbol
),
whole_file AS (
    SELECT max(renamed) AS through FROM former_names HAVING count(*) >= 1000 AND through >= $first
),
since_renamed AS (
    SELECT
        symbol, trade_date, through,
        close > 1.05 * lag(close) OVER by_stock + 0.011 AND trade_date - lag(trade_date) OVER by_stock <= 10 AS has_risen
    FROM kline JOIN (FROM former_names, whole_file) USING (symbol)
    WHERE trade_date BETWEEN renamed AND through
    WINDOW by_stock AS (PARTITION BY symbol ORDER BY trade_date)
),
not_warned AS MATERIALIZED (
    -- No stock is listed under a risk warning.
    SELECT symbol, DATE '1990-01-01' AS since, through
    FROM (SELECT DISTINCT symbol, through FROM kline, whole_file WHERE trade_date >= $first AND symbol NOT LIKE '%.BJ')
    ANTI JOIN (FROM name_changes, whole_file WHERE start_date <= through) USING (symbol)
    UNION ALL
    -- The name is no warning's once the stock rises beyond a warned one's limit. ChiNext had no warnings until 2020.
    SELECT symbol, min(trade_date), through
    FROM since_renamed
    WHERE CASE WHEN symbol LIKE '30%' THEN trade_date < '2020-08-24' ELSE has_risen AND symbol NOT LIKE '68%' END
    GROUP BY symbol, through
),
special_names AS (
    SELECT
        symbol,
        first_day,
        coalesce(lead(first_day) OVER by_stock - 1, DATE '9999-12-31') AS last_day,
        name LIKE 'S%' AND name NOT LIKE 'ST%' AS is_unreformed,
        name LIKE '%退%' AND coalesce(lag(name) OVER by_stock NOT LIKE '%退%', true) AS begins_delisting
    FROM stock_names
    WINDOW by_stock AS (PARTITION BY symbol ORDER BY first_day)
    QUALIFY is_unreformed OR begins_delisting
)
SELECT 'is_st' AS kind, symbol, first_day AS since, until, is_st::INT AS value FROM statuses
UNION ALL
SELECT 'not_warned', symbol, since, through, 1 FROM not_warned
UNION ALL
SELECT 'is_unreformed', symbol, first_day, last_day, 1 FROM special_names WHERE is_unreformed
UNION ALL
SELECT 'begins_delisting', symbol, first_day, last_day, first_day - DATE '1970-01-01' FROM special_names WHERE begins_delisting
