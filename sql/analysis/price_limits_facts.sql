SELECT unnest([
    {first_day: first_day, last_day: last_day, fact: (symbol, is_st)::VARCHAR},
    {first_day: last_day + 1, last_day: last_day + 30, fact: (symbol, is_st, last_day)::VARCHAR}
], max_depth := 2)
FROM st_periods
UNION ALL
SELECT first_day, lead(first_day) OVER (PARTITION BY symbol ORDER BY first_day) - 1, (symbol, first_day, name)::VARCHAR
FROM stock_names
QUALIFY regexp_matches(name, '^S|退')
UNION ALL
SELECT DATE '1990-01-01', max(max(end_date)) OVER () + 1, (symbol, max(end_date))::VARCHAR
FROM name_changes
WHERE source = 'tdx'
GROUP BY symbol
QUALIFY count(*) OVER () >= 1000
UNION ALL
SELECT unnest(from_json($amendments, '[{"start": "DATE", "until": "DATE", "fact": "VARCHAR"}]'), max_depth := 2)
