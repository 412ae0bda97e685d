SELECT symbol, list(DISTINCT name) AS names
FROM (
    SELECT symbol, name FROM stock_list
    UNION ALL SELECT symbol, name FROM stock_history
    UNION ALL SELECT symbol, name FROM name_changes
)
WHERE name IS NOT NULL AND symbol IN (SELECT unnest($symbols::VARCHAR[]))
GROUP BY symbol
