SELECT
    symbol,
    max(day) AS trade_date,
    arg_min(open, day) AS open,
    max(high) AS high,
    min(low) AS low,
    arg_max(close, day) AS close,
    arg_min_null(pre_close, day) AS pre_close,
    sum(volume)::BIGINT AS volume,
    CASE WHEN count(amount) = count(*) THEN round(sum(amount), 2) END AS amount,
    count(*) AS days
FROM (SELECT *, trade_date AS day FROM kline)
GROUP BY symbol, date_trunc('{period}', day)
