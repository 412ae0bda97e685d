-- One share became `ratio` shares on each of these days. Where only the bars show an ex-date, its terms are not known:
-- `ratio` is then 1, and `step` is the previous close over the reference price.
SELECT symbol, ex_date, coalesce(max(ratio), 1) AS ratio, CASE WHEN max(ratio) IS NULL THEN max(step) ELSE 1 END AS step
FROM (
    SELECT symbol, ex_date, 1 + coalesce(sum(bonus_shares), 0) AS ratio, NULL AS step FROM corporate_actions GROUP BY ALL
    UNION ALL SELECT symbol, ex_date, coalesce(product(split_ratio), 1), NULL FROM fund_actions GROUP BY ALL
    UNION ALL SELECT symbol, trade_date, NULL, step FROM reference_prices WHERE step > 1 AND basis = 'pre_close'
)
WHERE symbol IN (SELECT unnest($symbols::VARCHAR[])) AND ex_date >= $first
GROUP BY ALL
ORDER BY ex_date, symbol
