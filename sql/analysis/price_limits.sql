-- All that each bar's limits depend on. The rulebook does the arithmetic.
WITH days AS (
    SELECT trade_date, row_number() OVER in_order AS position, lag(trade_date) OVER in_order AS day_before
    FROM (SELECT unnest($calendar::DATE[]) AS trade_date)
    WINDOW in_order AS (ORDER BY trade_date)
),
stocks AS (
    SELECT symbol, list_date, listed.position AS listed_position, first_bar.position AS first_position
    FROM (SELECT symbol, min(trade_date) AS first_day FROM kline GROUP BY symbol)
    LEFT JOIN stock_list USING (symbol)
    JOIN days AS first_bar ON first_bar.trade_date = first_day
    ASOF LEFT JOIN days AS listed ON listed.trade_date >= list_date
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
),
-- A whole file of former names shows that a stock kept its name from its last change, if any, to the file's day.
former_names AS (
    SELECT symbol, max(end_date) + 1 AS renamed FROM name_changes WHERE source = 'tdx' GROUP BY symbol
),
whole_file AS (
    SELECT max(renamed) AS through FROM former_names HAVING count(*) >= 1000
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
    FROM (FROM stocks, whole_file WHERE symbol NOT LIKE '%.BJ')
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
),
published AS (
    SELECT symbol, trade_date, has_limit, up_limit, down_limit FROM published_limits WHERE trade_date >= $first
    UNION ALL
    SELECT symbol, trade_date, true, up_limit, down_limit
    FROM realtime ANTI JOIN published_limits USING (symbol, trade_date)
    WHERE trade_date >= $first AND up_limit IS NOT NULL AND down_limit IS NOT NULL
),
bars AS (
    SELECT symbol, trade_date, high, low, close, reference, basis, previous_day
    FROM kline JOIN reference_prices USING (symbol, trade_date)
    WHERE trade_date >= $first AND trade_date IN (SELECT unnest($days::DATE[]))
)
SELECT
    bars.symbol, trade_date, high, low, close, reference, list_date,
    basis = 'previous_close' AS is_unadjusted,
    position - listed_position AS days_listed,
    position - first_position AS days_stored,
    trade_date - previous_day > 365 AS may_be_relisting,
    is_unreformed,
    begins_delisting AND previous_day IS DISTINCT FROM day_before
        AND special_names.first_day > coalesce(previous_day, day_before) AS opens_delisting,
    coalesce(
        statuses.is_st,
        if(trade_date IN (SELECT trade_date FROM st_list GROUP BY ALL HAVING count(*) >= 20), false, NULL),
        if(trade_date BETWEEN not_warned.since AND not_warned.through, false, NULL)
    ) AS is_st,
    has_limit, up_limit AS published_up, down_limit AS published_down
FROM bars
JOIN days USING (trade_date)
JOIN stocks USING (symbol)
LEFT JOIN published USING (symbol, trade_date)
LEFT JOIN statuses ON statuses.symbol = bars.symbol AND trade_date BETWEEN statuses.first_day AND until
LEFT JOIN not_warned ON not_warned.symbol = bars.symbol
LEFT JOIN special_names
    ON special_names.symbol = bars.symbol AND trade_date BETWEEN special_names.first_day AND special_names.last_day
ORDER BY bars.symbol, trade_date
