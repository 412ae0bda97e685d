SELECT ex_date, NULL::DATE, (symbol, ex_date, cash, bonus_shares, rights_shares, rights_price, source = 'disputed')::VARCHAR
FROM corporate_actions
UNION ALL
SELECT first_day, last_day, owner FROM ({covered})
UNION ALL
SELECT DATE '1990-12-19', NULL, 'no special dividends' FROM ({covered}) HAVING NOT bool_or(has_special_dividends)
UNION ALL
-- A bar after a gap is covered only if the gap is, however long it was.
SELECT first_day, NULL, (owner, first_day)::VARCHAR FROM ({covered})
UNION ALL
SELECT trade_date, NULL, (symbol, trade_date, bool_and(reasons LIKE 'traded%'))::VARCHAR
FROM quarantine
WHERE dataset = 'kline' AND trade_date IS NOT NULL
GROUP BY symbol, trade_date
UNION ALL
SELECT coalesce(list_date, DATE '1990-12-19'), NULL, symbol FROM (
{unknown}
)
UNION ALL
-- A listing's first days have no limit.
SELECT list_date, list_date + 30, (symbol, list_date)::VARCHAR FROM stock_list WHERE list_date IS NOT NULL
UNION ALL
SELECT unnest(from_json($amendments, '[{{"start": "DATE", "until": "DATE", "fact": "VARCHAR"}}]'), max_depth := 2)
