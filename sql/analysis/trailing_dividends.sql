-- A row for each day on which a stock's cash dividends of the last twelve months change, or become known or unknown.
-- They are for a share as it is on that day, after any bonus issues.
WITH known AS (
    SELECT symbol, first_day, last_day
    FROM (SELECT symbol FROM corporate_actions UNION SELECT symbol FROM stock_list)
    CROSS JOIN unnest([symbol, symbol[8:]]) AS owners(owner)
    JOIN ({known}) USING (owner)
    ANTI JOIN (
{unknown}
    ) USING (symbol)
    WHERE first_day <= last_day
),
ex_dates AS (
    SELECT
        symbol,
        since AS ex_date,
        (since + INTERVAL 1 YEAR)::DATE AS expires,
        if(is_disputed, NULL, cash) AS cash,
        shares,
        product(shares) OVER (PARTITION BY symbol ORDER BY since) AS grown
    FROM ({by_day})
),
changes AS (
    SELECT symbol, unnest([ex_date, expires]) AS since FROM ex_dates
    UNION
    SELECT symbol, unnest([first_day, last_day + 1]) FROM known
),
sums AS (
    SELECT
        changes.symbol,
        since,
        -- Decimals add up the same in any order.
        coalesce(sum((cash * grown / shares)::DECIMAL(30, 10))::DOUBLE / arg_max(grown, ex_date), 0) AS cash,
        count(cash) = count(ex_date) AS is_undisputed
    FROM changes
    LEFT JOIN ex_dates ON ex_dates.symbol = changes.symbol AND ex_date <= since AND since < expires
    GROUP BY changes.symbol, since
)
SELECT
    symbol,
    since,
    if(
        is_undisputed AND EXISTS (FROM known WHERE known.symbol = sums.symbol AND since BETWEEN first_day AND last_day),
        cash,
        NULL
    ) AS trailing_cash
FROM sums
