-- Each yearly coupon on 100 of face value, with the day on which it falls due. The last is part of the redemption.
-- Tushare dates each period, as in 20190301-20200229,票面利率:0.30%. Others give only the rates, year by year.
WITH parsed AS (
    SELECT
        symbol,
        maturity_date,
        regexp_extract_all(coupons, '(\d+(?:\.\d+)?)\s*[%％]', 1) AS rates,
        regexp_extract_all(coupons, '\d{8}-(\d{8})', 1) AS period_ends
    FROM bond_terms
),
years AS (
    SELECT *, unnest(range(1, len(rates))) AS year FROM parsed
)
SELECT
    symbol,
    CASE WHEN len(period_ends) = len(rates) THEN try_strptime(period_ends[year], '%Y%m%d')::DATE + 1
        WHEN len(period_ends) = 0 THEN (maturity_date - to_years((len(rates) - year)::INT))::DATE END AS since,
    rates[year]::DOUBLE AS coupon
FROM years
WHERE since IS NOT NULL
ORDER BY ALL
