SELECT first_day, NULL, (symbol, first_day, industry, source)::VARCHAR FROM stock_history WHERE industry IS NOT NULL
UNION ALL
SELECT since, NULL, (symbol, since, is_delisting)::VARCHAR FROM ({delisting_periods})
UNION ALL
SELECT first_day, NULL, (symbol, first_day, industry_code, level_1, level_2, level_3)::VARCHAR FROM industries
UNION ALL
SELECT first_day, coalesce(last_day, known_through + 183), (index_symbol, symbol)::VARCHAR FROM index_members
UNION ALL
SELECT weight_date + 1, NULL, (index_symbol, symbol, weight_date, weight_pct)::VARCHAR FROM index_weights
