-- Only ex-dates are multiplied, so that a filter on the day need not read a whole history.
SELECT symbol, bars.trade_date, coalesce(factor, 1) AS adj_factor, basis
FROM reference_prices AS bars
ASOF LEFT JOIN (
    SELECT symbol, trade_date, product(step) OVER (PARTITION BY symbol ORDER BY trade_date) AS factor
    FROM reference_prices
    WHERE step != 1
) AS ex_dates USING (symbol, trade_date)
