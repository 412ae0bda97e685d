-- Indices are reviewed every half year, so the newest change speaks for that long.
SELECT min(change_date)::VARCHAR AS first_day, (max(change_date) + 183)::VARCHAR AS last_day
FROM index_changes
WHERE index_symbol = $index
