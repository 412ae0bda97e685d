-- One source may have a report's figures and another its date.
WITH dated AS (
    SELECT * REPLACE (
        CASE WHEN date_basis = 'deadline' THEN coalesce(announced, visible_date)
            -- Sources date one announcement a few days apart. Figures as last restated must not follow the original.
            WHEN date_basis = 'announced' AND {is_last_restated} AND abs(visible_date - original) <= 7 THEN original
            ELSE visible_date END AS visible_date,
        if(date_basis = 'deadline' AND announced IS NOT NULL, 'announced', date_basis) AS date_basis
    )
    FROM (
        SELECT
            *,
            min(visible_date) FILTER (date_basis = 'announced' AND source = '{versioned}') OVER of_report AS original,
            min(visible_date) FILTER (date_basis = 'announced') OVER of_report AS earliest,
            if(original - earliest <= 7, original, earliest) AS announced
        FROM finance
        WINDOW of_report AS (PARTITION BY symbol, report_date)
    )
    WHERE {any_figure} IS NOT NULL OR source = 'disputed'
),
changes AS (
    SELECT symbol, report_date AS period, visible_date AS since, date_basis, {newest}
    -- A figure carries on until a later row has one, but not past a row whose figures were in dispute.
    FROM (SELECT *, if(source = 'disputed', 'NaN'::DOUBLE, NULL) AS unknown FROM dated)
    WINDOW in_order AS (
        PARTITION BY symbol, report_date
        ORDER BY visible_date, seen_date NULLS FIRST, NOT {is_last_restated}, announce_date NULLS FIRST
    )
    QUALIFY lead(visible_date) OVER in_order IS DISTINCT FROM visible_date
),
-- With their ends, because an ASOF join over so many small groups takes a hundred times as long.
states AS (
    SELECT *, lead(since, 1, DATE '9999-12-31') OVER (PARTITION BY symbol, period ORDER BY since) AS replaced
    FROM changes
),
reports AS (
    SELECT
        symbol,
        period AS report_date,
        min(since) AS first_visible,
        if(month(period) = 3, NULL, last_day(period - INTERVAL 3 MONTH)) AS quarter_period,
        if(month(period) = 12, NULL, make_date(year(period) - 1, 12, 31)) AS annual_period,
        if(month(period) = 12, NULL, last_day(period - INTERVAL 1 YEAR)) AS year_period
    FROM states
    GROUP BY symbol, period
),
moments AS (
    SELECT DISTINCT needs.* EXCLUDE (period), since AS visible_date
    FROM (SELECT *, unnest([report_date, quarter_period, annual_period, year_period]) AS period FROM reports) AS needs
    JOIN states USING (symbol, period)
    WHERE since >= first_visible
)
SELECT
    moments.symbol,
    report_date,
    visible_date,
    coalesce(lead(visible_date) OVER (PARTITION BY moments.symbol, report_date ORDER BY visible_date) - 1,
        DATE '9999-12-31') AS until_date,
    own.date_basis,
    {figures}
FROM moments
JOIN states AS own
    ON own.symbol = moments.symbol AND own.period = report_date
        AND own.since <= visible_date AND visible_date < own.replaced
LEFT JOIN states AS quarter_before
    ON quarter_before.symbol = moments.symbol AND quarter_before.period = quarter_period
        AND quarter_before.since <= visible_date AND visible_date < quarter_before.replaced
LEFT JOIN states AS last_year
    ON last_year.symbol = moments.symbol AND last_year.period = annual_period
        AND last_year.since <= visible_date AND visible_date < last_year.replaced
LEFT JOIN states AS year_before
    ON year_before.symbol = moments.symbol AND year_before.period = year_period
        AND year_before.since <= visible_date AND visible_date < year_before.replaced
