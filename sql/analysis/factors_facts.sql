SELECT visible_date, NULL::DATE, report::VARCHAR FROM (SELECT * EXCLUDE (source) FROM finance) AS report
UNION ALL
SELECT first_day, NULL, (symbol, first_day, industry, source)::VARCHAR FROM stock_history WHERE industry IS NOT NULL
UNION ALL
SELECT ex_date, NULL, (symbol, ex_date, bonus_shares, rights_shares)::VARCHAR FROM corporate_actions
