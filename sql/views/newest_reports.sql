SELECT * EXCLUDE (until_date)
FROM finance_pit
WHERE {condition} AND $day BETWEEN visible_date AND until_date
QUALIFY report_date = max(report_date) OVER (PARTITION BY symbol)
ORDER BY symbol
