SELECT
    symbol,
    ex_date AS since,
    -- Decimals add up the same in any order.
    sum(coalesce(cash, 0)::DECIMAL(20, 10))::DOUBLE AS cash,
    1 + sum(coalesce(bonus_shares, 0)::DECIMAL(20, 10))::DOUBLE AS shares,
    bool_or(coalesce(rights_shares, 0) > 0) AS has_rights
FROM corporate_actions
GROUP BY ALL
