WITH days AS (
    SELECT trade_date, row_number() OVER (ORDER BY trade_date) AS position, coalesce(stocks, 0) AS stocks
    FROM (SELECT unnest($calendar::DATE[]) AS trade_date)
    LEFT JOIN (SELECT trade_date, count(*) AS stocks FROM kline GROUP BY trade_date) USING (trade_date)
),
bars AS (
    SELECT
        symbol, trade_date, close, pre_close, position, stocks,
        lag(close) OVER by_stock AS previous_close,
        lag(trade_date) OVER by_stock AS previous_day,
        position - lag(position) OVER by_stock - 1 AS days_between,
        lag(stocks) OVER by_stock AS previous_stocks
    FROM (
        SELECT symbol, trade_date, close, pre_close FROM kline WHERE trade_date >= $first
        UNION ALL
        SELECT symbol, max(trade_date), arg_max(close, trade_date), NULL FROM kline WHERE trade_date < $first GROUP BY 1
    )
    JOIN days USING (trade_date)
    WINDOW by_stock AS (PARTITION BY symbol ORDER BY trade_date)
    QUALIFY trade_date IN (SELECT unnest($days::DATE[]))
),
-- A placeholder shows that the stock did not trade, and a rejected bar that it did.
marks AS (
    SELECT symbol, trade_date, bool_and(reasons LIKE 'traded%') AS is_placeholder
    FROM quarantine WHERE dataset = 'kline' GROUP BY ALL
),
-- A gap is a suspension only if the store has each day in it, with hardly fewer stocks than around it. Placeholders
-- prove it, and so does a day of the whole market. In a store of a few stocks, one file may just lack those days.
suspensions_ended AS (
    SELECT symbol, trade_date, bool_and(coalesce(is_placeholder, day_size >= 1000)) AS is_proven
    FROM (
        SELECT symbol, gaps.trade_date, days.trade_date AS skipped, days.stocks AS day_size, usual_size, days_between
        FROM (
            SELECT
                symbol, trade_date, days_between,
                least(stocks, previous_stocks) AS usual_size,
                unnest(range(position - days_between, position)) AS position
            FROM bars
            WHERE days_between > 0
        ) AS gaps
        JOIN days USING (position)
    )
    LEFT JOIN (SELECT symbol, trade_date AS skipped, is_placeholder FROM marks) USING (symbol, skipped)
    GROUP BY symbol, trade_date
    HAVING bool_and(coalesce(is_placeholder, day_size >= greatest(1, 0.97 * usual_size - 3)))
        AND (is_proven OR max(days_between) <= 60)
),
ex_dates AS (
    SELECT
        symbol,
        ex_date,
        -- Decimals add up the same in any order.
        sum((coalesce(cash, 0) - coalesce(rights_shares * rights_price, 0))::DECIMAL(20, 10))::DOUBLE AS paid,
        1 + sum((coalesce(bonus_shares, 0) + coalesce(rights_shares, 0))::DECIMAL(20, 10))::DOUBLE AS shares,
        bool_or(source = 'disputed') AS is_disputed
    FROM corporate_actions
    GROUP BY ALL
),
-- Several ex-dates can fall in one suspension. Each takes a price p to (p - paid) / shares.
terms AS (
    SELECT
        symbol, trade_date, min(ex_date) AS first_ex_date, bool_or(is_disputed) AS is_disputed,
        sum(paid * shares_before ORDER BY ex_date) AS paid, product(shares ORDER BY ex_date) AS shares
    FROM (
        SELECT
            bars.symbol, trade_date, ex_date, paid, shares, is_disputed,
            product(shares) OVER (PARTITION BY bars.symbol, trade_date ORDER BY ex_date) / shares AS shares_before
        FROM bars
        JOIN ex_dates ON ex_dates.symbol = bars.symbol AND ex_date > previous_day AND ex_date <= trade_date
    )
    GROUP BY symbol, trade_date
),
covered AS ({covered}),
unknown AS (
{unknown}
),
judged AS (
    SELECT
        bars.*, paid, shares, is_disputed,
        days_between = 0 OR suspensions_ended.symbol IS NOT NULL AS is_unbroken,
        coalesce(is_proven, true) AS is_proven,
        shares IS NOT NULL
            OR EXISTS (FROM covered WHERE owner = bars.symbol AND previous_day >= first_day AND trade_date <= last_day)
            OR (EXISTS (FROM covered WHERE owner = bars.symbol[8:]
                AND previous_day >= first_day AND trade_date <= last_day)
                AND bars.symbol NOT IN (SELECT symbol FROM unknown))
            AS is_covered,
        (SELECT coalesce(bool_or(has_special_dividends), false) FROM covered) AS knows_special_dividends,
        CASE
            -- After a gap, the true previous close follows from the reference price and the day's own terms.
            WHEN NOT is_unbroken AND first_ex_date = trade_date AND pre_close IS NOT NULL THEN pre_close * shares + paid
            ELSE previous_close
        END AS before,
        -- The nudge makes an exact half fen round up.
        round((before - coalesce(paid, 0)) / coalesce(shares, 1) + 1e-9, 2) AS after
    FROM bars
    LEFT JOIN suspensions_ended USING (symbol, trade_date)
    LEFT JOIN terms USING (symbol, trade_date)
),
based AS (
    SELECT
        *,
        CASE
            WHEN previous_day IS NULL THEN 'first_bar'
            WHEN pre_close = previous_close OR (days_between = 0 AND pre_close > 0) THEN 'pre_close'
            -- A reference price that rose over a gap shows a missing bar, not a dividend.
            WHEN is_unbroken AND pre_close < previous_close AND (is_proven OR shares IS NOT NULL) THEN 'pre_close'
            WHEN is_unbroken AND pre_close < previous_close AND NOT (is_covered AND knows_special_dividends)
                THEN 'suspension'
            WHEN is_covered AND after > 0 THEN 'corporate_actions'
            WHEN is_unbroken AND pre_close IS NULL THEN 'previous_close'
            ELSE 'gap'
        END AS basis
    FROM judged
)
SELECT
    symbol,
    trade_date,
    CASE WHEN is_unbroken THEN previous_day END AS previous_day,
    coalesce(pre_close, CASE WHEN is_unbroken THEN if(basis = 'corporate_actions', after, previous_close) END)
        AS reference,
    CASE
        -- A pre_close worked out from a two-decimal percentage is this far off.
        WHEN basis IN ('pre_close', 'suspension') AND abs(previous_close - pre_close) > pre_close / 20000 + 0.00499
            THEN previous_close / pre_close
        WHEN basis = 'corporate_actions' AND shares IS NOT NULL THEN before / after
        ELSE 1
    END AS step,
    if(basis = 'corporate_actions' AND is_disputed, 'disputed', basis) AS basis,
    CASE WHEN is_covered AND is_unbroken THEN after END AS by_actions,
    -- Only the exchange's own reference price is beyond doubt. A rise can be an error only of a corporate action.
    CASE WHEN pre_close IS NULL AND (close < reference OR shares IS NOT NULL) THEN close END AS doubtful_close,
    days_between > 0 AS follows_halt
FROM based
ORDER BY symbol, trade_date
