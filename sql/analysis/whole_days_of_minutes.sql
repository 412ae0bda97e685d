WITH bars AS (
    SELECT
        symbol, level, bar_time, open, high, low, close, volume, amount,
        60 * hour(bar_time) + minute(bar_time) AS minute,
        max(high) OVER of_level AS day_high,
        min(low) OVER of_level AS day_low
    FROM minute_kline
    WHERE trade_date = $day AND ($symbols::VARCHAR[] IS NULL OR symbol IN (SELECT unnest($symbols::VARCHAR[])))
    WINDOW of_level AS (PARTITION BY symbol, level)
    QUALIFY max(bar_time) OVER of_level >= trade_date + INTERVAL 15 HOUR
)
FROM bars QUALIFY level = min(level) OVER (PARTITION BY symbol) ORDER BY symbol, bar_time
