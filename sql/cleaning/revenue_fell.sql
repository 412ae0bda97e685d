-- An earlier report can have several versions. Its lowest counts, because a restatement is no fall.
WITH reports AS (
    SELECT symbol, report_date, min(revenue) AS revenue
    FROM (SELECT symbol, report_date, revenue FROM finance UNION ALL SELECT symbol, report_date, revenue FROM arriving)
    GROUP BY symbol, report_date
)
SELECT DISTINCT row
FROM arriving
JOIN reports ON reports.symbol = arriving.symbol AND year(reports.report_date) = year(arriving.report_date)
WHERE reports.report_date < arriving.report_date AND arriving.revenue < reports.revenue
