SELECT first_bar, NULL::DATE, (symbol, list_date)::VARCHAR
FROM stock_list JOIN (SELECT symbol, min(first_bar) AS first_bar FROM first_bars GROUP BY symbol) USING (symbol)
