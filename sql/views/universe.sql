WITH sightings AS (
    SELECT symbol, min(first_day) AS first_seen, max(last_day) AS last_seen
    FROM (
        SELECT symbol, min(trade_date) AS first_day, max(trade_date) AS last_day FROM kline GROUP BY symbol
        UNION ALL SELECT symbol, first_day, last_day FROM stock_history WHERE industry IS NULL OR name IS NOT NULL
    )
    GROUP BY symbol
),
whole_lists AS (
    SELECT last_day AS list_day FROM stock_history WHERE name IS NOT NULL GROUP BY last_day HAVING count(*) >= 1000
),
lives AS (
    SELECT
        symbol, list_date, delist_date, last_seen,
        -- Before the Select tier opened, Beijing's stocks were quoted over the counter.
        greatest(coalesce(list_date, first_seen), if(symbol LIKE '%.BJ', DATE '2020-07-27', NULL)) AS first_day,
        -- With no delisting date, it has gone by the first list of the whole market that lacks it.
        coalesce(delist_date, (SELECT min(list_day) FROM whole_lists WHERE list_day > coalesce(last_seen, list_date)),
            DATE '9999-12-31') AS gone_day
    FROM stock_list FULL JOIN sightings USING (symbol)
),
listed AS (
    SELECT day, lives.*
    FROM (SELECT DATE '1990-12-19' + range::INT AS day FROM range(25000) WHERE day <= current_date + 1)
    JOIN lives ON first_day <= day AND day < gone_day
)
SELECT
    day,
    listed.symbol,
    names.name,
    CASE
        WHEN day <= periods.last_day THEN periods.is_st
        WHEN day IN (SELECT trade_date FROM st_list GROUP BY ALL HAVING count(*) >= 20) THEN false
    END AS is_st,
    industries.industry,
    list_date,
    delist_date IS NOT NULL OR coalesce(day <= last_seen, false) AS is_confirmed
FROM listed
ASOF LEFT JOIN stock_names AS names ON names.symbol = listed.symbol AND names.first_day <= day
ASOF LEFT JOIN st_periods AS periods ON periods.symbol = listed.symbol AND periods.first_day <= day
ASOF LEFT JOIN (
    SELECT symbol, first_day, arg_min(industry, source) AS industry FROM stock_history
        WHERE industry IS NOT NULL GROUP BY ALL
) AS industries ON industries.symbol = listed.symbol AND industries.first_day <= day
