SELECT $day AS day, * EXCLUDE (day)
FROM (SELECT symbol FROM index_members
    WHERE index_symbol = $index AND $day BETWEEN first_day AND coalesce(last_day, $day))
LEFT JOIN (SELECT * FROM universe WHERE day = $day) USING (symbol)
ORDER BY symbol
