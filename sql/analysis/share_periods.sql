-- A row for each day on which a stock's counts by `share_changes` change, or stop being known.
WITH bonuses AS (
    SELECT symbol, ex_date AS since, product(1 + sum(bonus_shares)) OVER (PARTITION BY symbol ORDER BY ex_date) AS grown
    FROM corporate_actions
    WHERE bonus_shares != 0
    GROUP BY symbol, ex_date
),
changes AS (
    SELECT share_changes.*, coalesce(grown, 1) AS grown
    FROM share_changes
    ASOF LEFT JOIN bonuses ON bonuses.symbol = share_changes.symbol AND since <= change_date
),
-- The price drops on the ex-date, and the bonus shares may be listed only days later. They count from the ex-date.
counts AS (
    SELECT
        days.symbol,
        days.since,
        total_shares * coalesce(bonuses.grown, 1) / changes.grown AS total_shares,
        nullif(float_shares, 0) * coalesce(bonuses.grown, 1) / changes.grown AS float_shares
    FROM (SELECT symbol, change_date AS since FROM share_changes UNION SELECT symbol, since FROM bonuses) AS days
    ASOF JOIN changes ON changes.symbol = days.symbol AND change_date <= days.since
    ASOF LEFT JOIN bonuses ON bonuses.symbol = days.symbol AND bonuses.since <= days.since
    UNION ALL
    SELECT DISTINCT symbol, ({known_through}) + 1, NULL, NULL FROM share_changes
)
FROM counts
WHERE since <= ({known_through}) OR total_shares IS NULL
