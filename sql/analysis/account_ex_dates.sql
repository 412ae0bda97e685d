-- One share became `ratio` shares on each of these days.
SELECT symbol, ex_date, ratio
FROM (
    SELECT symbol, ex_date, 1 + coalesce(sum(bonus_shares), 0) AS ratio FROM corporate_actions GROUP BY ALL
    UNION ALL SELECT symbol, ex_date, coalesce(product(split_ratio), 1) FROM fund_actions GROUP BY ALL
)
WHERE symbol IN (SELECT unnest($symbols::VARCHAR[])) AND ex_date >= $first
ORDER BY ex_date, symbol
