-- All that each bar's limits depend on. The rulebook does the arithmetic.
WITH days AS (
    SELECT trade_date, row_number() OVER (ORDER BY trade_date) AS position
    FROM (SELECT unnest($calendar::DATE[]) AS trade_date)
),
stocks AS (
    SELECT symbol, list_date, listed.position AS listed_position, first_bar.position AS first_position
    FROM (SELECT symbol, min(trade_date) AS first_day FROM kline GROUP BY symbol)
    LEFT JOIN stock_list USING (symbol)
    JOIN days AS first_bar ON first_bar.trade_date = first_day
    ASOF LEFT JOIN days AS listed ON listed.trade_date >= list_date
),
bars AS (
    SELECT
        symbol, trade_date, high, low, close, position,
        -- The first day of the stock's present run of daily bars.
        max(if(position - previous_position = 1, NULL, trade_date)) OVER (PARTITION BY symbol ORDER BY trade_date) AS trading_since
    FROM (
        SELECT *, lag(position) OVER (PARTITION BY symbol ORDER BY trade_date) AS previous_position
        FROM kline JOIN days USING (trade_date)
        WHERE trade_date >= $first::DATE - 45
    )
    QUALIFY trade_date IN (SELECT unnest($days::DATE[]))
),
published AS (
    SELECT symbol, trade_date, has_limit, up_limit, down_limit FROM published_limits WHERE trade_date >= $first
    UNION ALL
    SELECT symbol, trade_date, true, up_limit, down_limit
    FROM realtime ANTI JOIN published_limits USING (symbol, trade_date)
    WHERE trade_date >= $first AND up_limit IS NOT NULL AND down_limit IS NOT NULL
),
names AS (
    SELECT *, coalesce(lag(name) OVER (PARTITION BY symbol ORDER BY first_day) LIKE '%退%', false) AS was_delisting
    FROM stock_names
)
SELECT
    bars.symbol, bars.trade_date, high, low, close, reference, list_date,
    own.basis = 'previous_close' AS is_unadjusted,
    position - listed_position AS days_listed,
    position - first_position AS days_stored,
    coalesce(bars.trade_date - previous_day > 365, false) AS may_be_relisting,
    coalesce(name LIKE 'S%' AND name NOT LIKE 'ST%', false) AS is_unreformed,
    coalesce(
        name LIKE '%退%' AND NOT was_delisting AND trading_since = bars.trade_date
            AND names.first_day > coalesce(previous_day, bars.trade_date - 1),
        false
    ) AS opens_delisting,
    CASE
        WHEN bars.trade_date <= periods.last_day THEN periods.is_st
        -- A stock is halted for a day when its status changes.
        WHEN trading_since <= periods.last_day AND bars.trade_date <= periods.last_day + 30 THEN periods.is_st
        WHEN bars.trade_date IN (SELECT trade_date FROM st_list GROUP BY ALL HAVING count(*) >= 20) THEN false
    END AS is_st,
    has_limit, up_limit AS published_up, down_limit AS published_down
FROM bars
JOIN (SELECT * FROM reference_prices WHERE trade_date >= $first) AS own USING (symbol, trade_date)
JOIN stocks USING (symbol)
LEFT JOIN published USING (symbol, trade_date)
ASOF LEFT JOIN st_periods AS periods ON periods.symbol = bars.symbol AND periods.first_day <= bars.trade_date
ASOF LEFT JOIN names ON names.symbol = bars.symbol AND names.first_day <= bars.trade_date
ORDER BY bars.symbol, bars.trade_date
