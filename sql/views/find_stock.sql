WITH names AS (
    SELECT symbol, name FROM stock_list UNION SELECT symbol, name FROM stock_names
    UNION SELECT symbol, NULL FROM kline WHERE symbol = $symbol
)
SELECT symbol, stock_list.name, list_date, delist_date, industry, found.matched
FROM (
    SELECT symbol, first(name ORDER BY length(name), name) AS matched
    FROM names
    WHERE symbol = $symbol OR starts_with(symbol, $text)
        OR contains(upper(translate(name, 'ＡＢ 　', 'AB')), upper(translate($text, 'ＡＢ 　', 'AB')))
    GROUP BY symbol
) AS found
LEFT JOIN stock_list USING (symbol)
ORDER BY length(matched), symbol
