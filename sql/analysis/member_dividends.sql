-- For each day on which the index's weights are known, the share of its value that its members paid out.
WITH weights AS (
    SELECT symbol, weight_date, weight_pct / 100 AS weight
    FROM index_weights
    WHERE index_symbol = $index
    QUALIFY sum(weight_pct) OVER (PARTITION BY weight_date) > 95
),
members_bars AS (
    SELECT symbol, trade_date, step, reference FROM reference_prices SEMI JOIN weights USING (symbol)
),
days AS (
    SELECT trade_date, weight_date
    FROM (SELECT DISTINCT trade_date FROM members_bars)
    ASOF JOIN (SELECT DISTINCT weight_date FROM weights) ON weight_date < trade_date
    WHERE trade_date - weight_date <= $most_days
),
declared AS (
    SELECT symbol, ex_date AS trade_date, sum(coalesce(cash, 0)::DECIMAL(20, 10))::DOUBLE AS cash
    FROM corporate_actions
    GROUP BY ALL
),
-- Where no action is stored, a small step of the price is taken as cash, as it is for an account.
yields AS (
    SELECT
        symbol,
        trade_date,
        CASE WHEN step <= 1 THEN 0
            WHEN cash IS NOT NULL THEN cash / (reference * step)
            WHEN step <= $largest_cash_step THEN 1 - 1 / step ELSE 0 END AS paid
    FROM members_bars LEFT JOIN declared USING (symbol, trade_date)
)
SELECT trade_date, sum((weight * paid)::DECIMAL(20, 14))::DOUBLE AS paid
FROM days JOIN weights USING (weight_date) JOIN yields USING (symbol, trade_date)
GROUP BY trade_date
-- Some members are halted on any day. With more of them lacking, the store does not have the index's stocks.
HAVING sum(weight::DECIMAL(20, 14)) >= 0.7
ORDER BY trade_date
