WITH returns AS (
    -- Summed in whole numbers, so that the result does not depend on the order of the rows.
    SELECT trade_date, sum(round(greatest(-20, least(20, return_pct)) * 1e6)::BIGINT)::DOUBLE / 1e8 / count(*) AS gain
    FROM basic_stats
    WHERE return_pct IS NOT NULL AND NOT ends_with(symbol, '.BJ')
    GROUP BY trade_date
),
breadth AS (
    SELECT trade_date, 100 * count(*) FILTER (close > ma60) / count(*) AS breadth_pct
    FROM (SELECT symbol, trade_date, close FROM kline WHERE trade_date >= $first)
    JOIN (SELECT symbol, trade_date, ma60 FROM technical WHERE trade_date >= $first) USING (symbol, trade_date)
    WHERE ma60 IS NOT NULL AND NOT ends_with(symbol, '.BJ')
    GROUP BY trade_date
)
SELECT trade_date, gain, breadth_pct
FROM (SELECT unnest($calendar::DATE[]) AS trade_date)
LEFT JOIN returns USING (trade_date)
LEFT JOIN breadth USING (trade_date)
ORDER BY trade_date
