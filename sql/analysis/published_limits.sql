SELECT symbol, trade_date, has_limit, up_limit AS published_up, down_limit AS published_down FROM published_limits
UNION ALL
SELECT symbol, trade_date, true, up_limit, down_limit
FROM realtime ANTI JOIN published_limits USING (symbol, trade_date)
WHERE up_limit IS NOT NULL AND down_limit IS NOT NULL
