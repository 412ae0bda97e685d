-- For each stock that trades from $first on, its bars from $since until then.
SELECT symbol, count(*) FILTER (trade_date < $first)
FROM reference_prices
WHERE trade_date >= $since
GROUP BY symbol
HAVING max(trade_date) >= $first
