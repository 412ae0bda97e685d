-- A row if the lists were first seen over a year after the day, and name no stock that has been delisted.
SELECT 1
WHERE (SELECT count(*) > 0 AND count(delist_date) = 0 FROM stock_list)
    AND coalesce((SELECT min(first_day) FROM stock_history), current_date) > $day::DATE + 365
