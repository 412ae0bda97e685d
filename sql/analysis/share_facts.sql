SELECT ex_date, NULL, (symbol, ex_date, cash, bonus_shares, rights_shares)::VARCHAR FROM corporate_actions
UNION ALL
SELECT first_day, last_day, ('dividends known', owner)::VARCHAR FROM ({dividends_known}) WHERE first_day <= last_day
UNION ALL
SELECT change_date, NULL, (symbol, change_date, total_shares, float_shares)::VARCHAR FROM share_changes
UNION ALL
SELECT day + 1, NULL, 'share counts end' FROM ({shares_known_through}) AS known(day) WHERE day IS NOT NULL
