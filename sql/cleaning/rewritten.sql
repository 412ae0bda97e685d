-- A source corrects its own bars in any digit, and another source's beyond their rounding. It never corrects an import.
SELECT _row, new.symbol::VARCHAR AS symbol, count(*) FILTER (new.close != old.close) OVER (PARTITION BY new.symbol) AS closes
FROM arriving AS new
JOIN numbered ON _symbol = new.symbol AND _day = new.trade_date
LEFT JOIN kline AS old ON old.symbol = new.symbol AND old.trade_date = new.trade_date
WHERE old.symbol IS NULL
    OR (list_contains($collected, old.source) AND NOT if(old.source = new.source, {exact}, {same}))
ORDER BY _row
