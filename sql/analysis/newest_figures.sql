-- A row for each day on which a stock's newest report, or a figure in it, became known.
SELECT symbol, visible_date AS since, report_date AS dated, {columns}
FROM (SELECT *, quarter(report_date) AS report_quarter FROM finance_pit)
QUALIFY report_date = max(report_date) OVER (PARTITION BY symbol ORDER BY visible_date)
