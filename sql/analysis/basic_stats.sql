WITH bars AS (
    SELECT
        symbol, trade_date, position, high, low, close, pre_close, volume, reference, basis, closed_at,
        -- The store has the stock's previous bar, and it lies in the lookback.
        coalesce(lag(trade_date) OVER by_stock = previous_day
            AND position - lag(position) OVER by_stock <= $lookback, false)
            AS is_linked,
        lag(volume) OVER by_stock AS previous_volume,
        lag(closed_at) OVER by_stock AS previous_closed_at,
        lag(position) OVER by_stock AS previous_position,
        row_number() OVER by_stock AS nth
    FROM kline
    JOIN reference_prices USING (symbol, trade_date)
    JOIN (SELECT symbol, trade_date, closed_at FROM price_limits) USING (symbol, trade_date)
    JOIN (SELECT unnest($calendar::DATE[]) AS trade_date, generate_subscripts($calendar::DATE[], 1) AS position)
        USING (trade_date)
    WINDOW by_stock AS (PARTITION BY symbol ORDER BY trade_date)
),
-- A streak's length is known only if the bar before it is.
streaks AS (
    SELECT
        symbol,
        trade_date,
        CASE WHEN began.is_known AND position - began.after <= $lookback
            THEN (nth - began.nth + 1) * if(closed_at = 'up', 1, -1)
        END AS streak
    FROM (
        SELECT
            *,
            max(
                CASE WHEN NOT is_linked OR previous_closed_at IS DISTINCT FROM closed_at
                    THEN {nth: nth, after: previous_position, is_known: is_linked AND previous_closed_at IS NOT NULL}
                END
            ) OVER (PARTITION BY symbol ORDER BY trade_date) AS began
        FROM bars
        WHERE closed_at != 'neither'
    )
)
SELECT
    symbol,
    trade_date,
    round((close / reference - 1) * 100, 8) AS return_pct,
    CASE WHEN is_linked THEN round((volume / nullif(previous_volume, 0) - 1) * 100, 8) END AS volume_change_pct,
    round((high - low) / reference * 100, 8) AS amplitude_pct,
    CASE WHEN pre_close IS NOT NULL THEN 'pre_close' WHEN reference IS NOT NULL THEN basis END AS return_basis,
    if(closed_at = 'neither', 0, streak) AS limit_streak
FROM bars
LEFT JOIN streaks USING (symbol, trade_date)
WHERE trade_date IN (SELECT unnest($days::DATE[]))
ORDER BY symbol, trade_date
