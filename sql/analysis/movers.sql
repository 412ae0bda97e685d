-- The stocks that a day's summary names, for display. Names are today's.
SELECT symbol, name, close, return_pct, amount
FROM kline
JOIN basic_stats USING (symbol, trade_date)
LEFT JOIN stock_list USING (symbol)
WHERE trade_date = $day AND symbol IN (SELECT unnest($symbols::VARCHAR[]))
