SELECT
    dataset, coalesce("column", '(rows ' || change || ')') AS "column", count(*) AS cells,
    count(DISTINCT symbol) AS stocks, min(day) AS first_day, max(day) AS last_day, max(size) AS largest_move,
    first(symbol ORDER BY size DESC NULLS LAST, symbol) AS most_in
FROM moved
GROUP BY ALL
ORDER BY 1, 2
