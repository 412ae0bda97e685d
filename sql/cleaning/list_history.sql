-- A stock that the last list showed the same way has its run made longer.
SELECT
    symbol,
    coalesce(min(old.first_day) FILTER ((name, industry) IS NOT DISTINCT FROM (old_name, old_industry)), $day)
        AS first_day,
    $day AS last_day,
    name,
    NULL::BOOLEAN AS is_st,
    industry,
    source
FROM (
    SELECT symbol::VARCHAR AS symbol, name::VARCHAR AS name, industry::VARCHAR AS industry, source::VARCHAR AS source
    FROM arriving WHERE is_listed
) AS new
LEFT JOIN (
    SELECT symbol, source, first_day, name AS old_name, industry AS old_industry
    FROM stock_history
    WHERE first_day <= $day AND last_day BETWEEN $previous AND $day
) AS old USING (symbol, source)
GROUP BY symbol, name, industry, source
ORDER BY symbol
