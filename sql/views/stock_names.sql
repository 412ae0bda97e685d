SELECT symbol, first_day, name
FROM (
    SELECT symbol, first_day, arg_min(name, (priority, name)) AS name
    FROM (
        SELECT symbol, start_date AS first_day, name, 1 AS priority FROM name_changes
        UNION ALL SELECT symbol, first_day, name, 2 FROM stock_history
        UNION ALL SELECT symbol, trade_date, name, 3 FROM st_list
    )
    WHERE name IS NOT NULL
    GROUP BY symbol, first_day
)
QUALIFY name IS DISTINCT FROM lag(name) OVER (PARTITION BY symbol ORDER BY first_day)
