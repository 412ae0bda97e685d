-- Prices must be equal. Vendors round volumes and amounts, and differ on whether they count after-hours trades.
WITH pairs AS (
    SELECT
        symbol,
        trade_date,
        b.source AS other,
        concat_ws(
            ', ',
            CASE WHEN a.close IS NULL THEN 'no bar against one' END,
            CASE WHEN a.open != b.open THEN 'open ' || a.open || ' against ' || b.open END,
            CASE WHEN a.high != b.high THEN 'high ' || a.high || ' against ' || b.high END,
            CASE WHEN a.low != b.low THEN 'low ' || a.low || ' against ' || b.low END,
            CASE WHEN a.close != b.close THEN 'close ' || a.close || ' against ' || b.close END,
            CASE WHEN a.pre_close != b.pre_close THEN 'pre_close ' || a.pre_close || ' against ' || b.pre_close END,
            CASE WHEN abs(a.volume - b.volume) > 100 + a.volume / 100
                THEN 'volume ' || a.volume || ' against ' || b.volume END,
            CASE WHEN abs(a.amount - b.amount) > 100 + a.amount / 100
                THEN 'amount ' || a.amount || ' against ' || b.amount END
        ) AS differences
    FROM first_source AS a
    RIGHT JOIN second_source AS b USING (symbol, trade_date)
    WHERE a.source IS DISTINCT FROM b.source
)
SELECT
    trade_date,
    count(*),
    list(symbol || ' has ' || differences || ' at ' || other ORDER BY symbol) FILTER (differences != '')
FROM pairs
GROUP BY trade_date
