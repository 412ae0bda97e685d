-- Figures that agree with a stored row of the same announcement are that row. Others are a restatement of it.
-- A file may be an old one, so it can match any version. A source speaks of now, so it must match the newest, unless
-- it sends a report as first published together with its update, which it marks with a `seen_date`.
WITH versions AS (
    SELECT *, seen_date IS NOT DISTINCT FROM max(seen_date)
        OVER (PARTITION BY symbol, report_date, announce_date) AS is_newest
    FROM finance
),
-- A source that keeps versions has the figures as first published. Another source's only looked so by coming first.
displaced AS (
    SELECT old.*
    FROM versions AS old
    JOIN arriving AS new USING (symbol, report_date, announce_date)
    WHERE new.source = '{versioned}' AND new.seen_date IS NULL
        AND old.{is_last_restated} AND old.seen_date IS NULL AND NOT ({agrees})
),
stored AS (
    FROM versions ANTI JOIN displaced USING (symbol, report_date, announce_date)
),
compared AS (
    SELECT
        new AS new,
        old AS old,
        old.symbol IS NOT NULL AND (old.is_newest OR NOT $is_collected OR new.has_update) AND {agrees} AS is_same,
        CASE
            WHEN is_same THEN old.date_basis
            WHEN old.symbol IS NOT NULL OR new.seen_date IS NOT NULL THEN 'restated'
            WHEN new.announce_date IS NOT NULL THEN 'announced'
            -- A report that the last collection lacked is new, however long after its deadline.
            WHEN $today <= new.deadline OR ($was_watching AND new.symbol IN (SELECT symbol FROM finance))
                THEN 'first_seen'
            ELSE 'deadline'
        END AS basis
    FROM (
        SELECT *, count(seen_date) OVER (PARTITION BY symbol, report_date, announce_date) > 0 AS has_update FROM arriving
    ) AS new
    LEFT JOIN stored AS old
        ON old.symbol = new.symbol AND old.report_date = new.report_date
            AND old.announce_date IS NOT DISTINCT FROM new.announce_date
    QUALIFY row_number()
        OVER (PARTITION BY new.symbol, new.report_date, new.announce_date, new.seen_date
            ORDER BY is_same DESC, old.seen_date DESC NULLS LAST) = 1
)
SELECT
    new.symbol::VARCHAR AS symbol,
    new.report_date,
    new.announce_date,
    seen AS seen_date,
    if(basis = 'deadline', new.deadline, greatest(seen, new.announce_date)) AS known_date,
    basis AS date_basis,
    {figures},
    if(is_same AND old.source = '{versioned}' AND new.{is_last_restated}, old.source, new.source::VARCHAR) AS source
FROM (
    SELECT *, CASE WHEN is_same THEN old.seen_date WHEN basis IN ('restated', 'first_seen') THEN $today END AS seen
    FROM compared
)
QUALIFY row_number() OVER (
    PARTITION BY new.symbol, new.report_date, new.announce_date, seen ORDER BY new.seen_date DESC NULLS LAST
) = 1
-- The displaced figures are a restatement, as they would have been had they come second.
UNION ALL BY NAME
SELECT symbol, report_date, announce_date, $today AS seen_date, $today AS known_date, 'restated' AS date_basis,
    {plain_figures}, source
FROM displaced
ANTI JOIN (FROM arriving WHERE seen_date IS NOT NULL) USING (symbol, report_date, announce_date)
WHERE is_newest
ORDER BY ALL
