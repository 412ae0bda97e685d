WITH scores AS (
    SELECT scores.trade_date, factor, regime, round(ic * 1e6)::BIGINT AS points
    FROM factor_scores AS scores
    LEFT JOIN market_regime ON market_regime.trade_date = signal_day
    WHERE ic IS NOT NULL AND list_contains($factors, factor)
),
-- Each candidate's record from each day on, in each regime and on all days.
records AS (
    SELECT trade_date, factor, scope, count(*) OVER so_far AS days, sum(points) OVER so_far / days / 1e6 AS mean_ic
    FROM (SELECT *, unnest([regime, 'all_days']) AS scope FROM scores)
    WINDOW so_far AS (PARTITION BY factor, scope ORDER BY trade_date)
),
wanted AS (
    SELECT trade_date, regime FROM market_regime WHERE trade_date IN (SELECT unnest($days::DATE[]))
),
known AS (
    SELECT asked.trade_date, asked.factor, asked.scope, days, mean_ic
    FROM (
        SELECT trade_date, factor, unnest([regime, 'all_days']) AS scope FROM wanted, unnest($factors) AS names (factor)
    ) AS asked
    ASOF JOIN records ON records.factor = asked.factor AND records.scope = asked.scope
        AND records.trade_date <= asked.trade_date
    WHERE days >= $min_days
    QUALIFY rank() OVER (PARTITION BY asked.trade_date ORDER BY asked.scope = 'all_days') = 1
),
chosen AS (
    SELECT
        trade_date, scope,
        first({factor: factor, mean_ic: mean_ic, days: days} ORDER BY mean_ic DESC, factor) AS best,
        string_agg(printf('%s %.4f', factor, mean_ic), ', ' ORDER BY mean_ic DESC, factor) AS field
    FROM known
    GROUP BY trade_date, scope
)
SELECT
    trade_date, regime, best.factor,
    CASE WHEN scope = 'all_days' THEN scope WHEN scope IS NOT NULL THEN 'regime' END AS basis,
    round(best.mean_ic, 6) AS mean_ic, best.days,
    CASE
        WHEN scope IS NULL THEN printf('No candidate has a record of %d days yet.', $min_days)
        WHEN scope = regime THEN printf('Mean IC over %d %s days: %s.', best.days, regime, field)
        ELSE printf('Too few days were like this one. Mean IC over all %d days: %s.', best.days, field)
    END AS reason
FROM wanted
LEFT JOIN chosen USING (trade_date)
ORDER BY trade_date
