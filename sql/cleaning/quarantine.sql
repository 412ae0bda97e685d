SELECT
    $dataset::VARCHAR AS dataset,
    day AS trade_date,
    symbol::VARCHAR AS symbol,
    reasons,
    {original} AS original,
    row_number() OVER (PARTITION BY day, symbol, fields ORDER BY reasons) AS occurrence,
    $source::VARCHAR AS source,
    $correlation_id::VARCHAR AS correlation_id
FROM rejected
