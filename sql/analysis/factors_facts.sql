SELECT visible_date, NULL::DATE, report::VARCHAR FROM (SELECT * REPLACE (source = 'disputed' AS source) FROM finance) AS report
UNION ALL
SELECT first_day, NULL, (symbol, first_day, industry, source)::VARCHAR FROM stock_history WHERE industry IS NOT NULL
UNION ALL
SELECT ex_date, NULL, (symbol, ex_date, cash, bonus_shares, rights_shares)::VARCHAR FROM corporate_actions
UNION ALL
SELECT first_day, last_day, ('dividends known', owner)::VARCHAR FROM ({dividends_known}) WHERE first_day <= last_day
UNION ALL
SELECT first_bar, NULL, (symbol, list_date)::VARCHAR
FROM stock_list JOIN (SELECT symbol, min(trade_date) AS first_bar FROM kline GROUP BY symbol) USING (symbol)
UNION ALL
SELECT since, NULL, (symbol, since, is_delisting)::VARCHAR FROM ({delisting_periods})
UNION ALL
SELECT change_date, NULL, (symbol, change_date, total_shares, float_shares)::VARCHAR FROM share_changes
UNION ALL
SELECT day + 1, NULL, 'share counts end' FROM ({shares_known_through}) AS known(day) WHERE day IS NOT NULL
UNION ALL
SELECT first_day, NULL, (symbol, first_day, industry_code, level_1, level_2, level_3)::VARCHAR FROM industries
UNION ALL
SELECT first_day, coalesce(last_day, known_through + 183), (index_symbol, symbol)::VARCHAR FROM index_members
UNION ALL
SELECT weight_date + 1, NULL, (index_symbol, symbol, weight_date, weight_pct)::VARCHAR FROM index_weights
