-- The days for which a year's dividends are all stored. `owner` is an exchange or a symbol.
-- The whole market has few ex-dates in some months, so its table speaks for a month after them.
SELECT owner, (first_day + INTERVAL 1 YEAR)::DATE AS first_day, last_day + 31 AS last_day
FROM ({covered})
WHERE length(owner) = 2
UNION ALL
-- A table of a few stocks speaks for each from its first dividend until a year after its last.
SELECT symbol, min(ex_date), (max(ex_date) + INTERVAL 1 YEAR)::DATE - 1
FROM corporate_actions
WHERE cash > 0 AND source IN (SELECT source FROM corporate_actions GROUP BY source HAVING count(DISTINCT symbol) < 1000)
    AND source != 'disputed'
GROUP BY symbol
