-- A list can drop a stock by mistake, so one that has only just left it is still asked for.
SELECT
    symbol,
    list_date,
    delist_date,
    coalesce(is_listed, delist_date IS NULL)
        OR (delist_date IS NULL AND symbol IN ({lately}))
FROM stock_list
