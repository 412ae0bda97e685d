SELECT symbol, trade_date, open, high, low, close, amount / nullif(volume, 0) AS vwap
FROM (
    SELECT symbol, trade_date, open, high, low, close, amount, volume FROM kline
    UNION ALL SELECT symbol, trade_date, open, high, low, close, amount, volume FROM fund_kline
    UNION ALL SELECT symbol, trade_date, open, high, low, close, amount, volume FROM bond_kline
)
WHERE symbol IN (SELECT unnest($symbols::VARCHAR[])) AND trade_date BETWEEN $first AND $last
