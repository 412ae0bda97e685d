-- The ex-dates, and the bars that follow a gap or come first. Each has the stock's bar before it, if that is among these.
SELECT symbol, trade_date, step, previous_day AS day_before, false AS follows_gap
FROM reference_prices
WHERE step != 1 AND previous_day IS NOT NULL
UNION ALL
SELECT symbol, gaps.trade_date, step, max(earlier.trade_date) FILTER (earlier.trade_date < gaps.trade_date), true
FROM (SELECT symbol, trade_date, step FROM reference_prices WHERE previous_day IS NULL AND basis != 'first_bar') AS gaps
JOIN (SELECT symbol, trade_date FROM reference_prices) AS earlier USING (symbol)
GROUP BY symbol, gaps.trade_date, step
