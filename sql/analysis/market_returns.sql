-- Summed in whole numbers, so that the result does not depend on the order of the rows.
SELECT trade_date, sum(round(greatest(-20, least(20, return_pct)) * 1e6)::BIGINT)::DOUBLE / 1e8 / count(*) AS gain
FROM basic_stats
WHERE return_pct IS NOT NULL AND NOT ends_with(symbol, '.BJ')
GROUP BY trade_date
