SELECT
    index_symbol,
    symbol,
    if(action = 'in', change_date, known_from) AS first_day,
    if(action = 'in', next_date, change_date) - 1 AS last_day,
    known_through
FROM (
    SELECT
        *,
        lead(change_date) OVER in_order AS next_date,
        row_number() OVER in_order AS nth,
        min(change_date) OVER (PARTITION BY index_symbol) AS known_from,
        max(change_date) OVER (PARTITION BY index_symbol) AS known_through
    FROM index_changes
    WINDOW in_order AS (PARTITION BY index_symbol, symbol ORDER BY change_date, action DESC)
)
WHERE action = 'in' OR (nth = 1 AND change_date > known_from)
