SELECT
    symbol,
    ex_date,
    -- Decimals add up the same in any order.
    sum((coalesce(cash, 0) - coalesce(rights_shares * rights_price, 0))::DECIMAL(20, 10))::DOUBLE AS paid,
    1 + sum((coalesce(bonus_shares, 0) + coalesce(rights_shares, 0))::DECIMAL(20, 10))::DOUBLE AS shares,
    bool_or(source = 'disputed') AS is_disputed
FROM corporate_actions
GROUP BY ALL
ORDER BY symbol, ex_date
