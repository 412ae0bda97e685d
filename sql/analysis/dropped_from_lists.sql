-- A stock has gone by the first whole list of its exchange that comes after all its bars, and after all lists that have it.
WITH listed AS (
    SELECT symbol, right(symbol, 2) AS exchange, first_day, last_day FROM stock_history WHERE name IS NOT NULL
),
whole_lists AS (
    SELECT exchange, list_day
    FROM (SELECT DISTINCT last_day AS list_day FROM listed)
    JOIN listed ON list_day BETWEEN first_day AND last_day
    GROUP BY exchange, list_day
    QUALIFY sum(count(*)) OVER (PARTITION BY list_day) >= 1000
        AND count(*) >= 0.95 * max(count(*)) OVER (PARTITION BY exchange ORDER BY list_day)
),
sightings AS (
    SELECT symbol, max(last_day) AS last_seen
    FROM (SELECT symbol, last_day FROM listed UNION ALL SELECT symbol, max(trade_date) FROM kline GROUP BY symbol)
    GROUP BY symbol
    -- A stock that no list has ever had may only be of a board that the lists leave out.
    HAVING symbol IN (SELECT symbol FROM listed)
)
SELECT symbol, min(list_day) AS list_day
FROM sightings JOIN whole_lists ON exchange = right(symbol, 2) AND list_day > last_seen
GROUP BY symbol
ORDER BY symbol
