-- Where the absence of a corporate action means that there was none. `owner` is an exchange or a symbol.
-- A source of the whole market speaks for its exchanges while it has ex-dates, less a few stragglers at the end.
-- Any other speaks for a stock in the years in which it has an ex-date, up to the last.
WITH spaced AS (
    SELECT
        *,
        count(DISTINCT symbol) OVER (PARTITION BY source) >= 1000 AS is_whole_market,
        coalesce(ex_date - lag(ex_date) OVER (PARTITION BY source ORDER BY ex_date) > 90, false) AS is_break
    FROM corporate_actions
    WHERE source IS DISTINCT FROM 'disputed'
),
stretches AS (
    SELECT *, sum(is_break::INT) OVER (PARTITION BY source ORDER BY ex_date) AS stretch FROM spaced
)
SELECT
    unnest(list(DISTINCT symbol[8:])) AS owner,
    min(ex_date) AS first_day,
    max(ex_date, 5)[-1] AS last_day,
    source IS DISTINCT FROM 'eastmoney' AS has_special_dividends
FROM stretches WHERE is_whole_market GROUP BY source, stretch
UNION ALL
SELECT symbol, make_date(year(min(ex_date)) - 1, 12, 28), max(ex_date), bool_or(source IS DISTINCT FROM 'eastmoney')
FROM (
    SELECT *, year(ex_date) - dense_rank() OVER (PARTITION BY symbol ORDER BY year(ex_date)) AS years
    FROM stretches
    WHERE NOT is_whole_market
)
GROUP BY symbol, years
