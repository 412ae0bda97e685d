-- The stocks that some days' summaries name, for display. Names are today's.
SELECT trade_date, symbol, name, close, return_pct, amount
FROM (SELECT unnest($days::DATE[]) AS trade_date, unnest($symbols::VARCHAR[]) AS symbol)
JOIN kline USING (symbol, trade_date)
JOIN basic_stats USING (symbol, trade_date)
LEFT JOIN stock_list USING (symbol)
