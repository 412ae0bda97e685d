SELECT
    trade_date,
    count(*) AS stocks,
    count(*) FILTER (return_pct > 0) AS advancers,
    count(*) FILTER (return_pct < 0) AS decliners,
    count(*) FILTER (return_pct = 0) AS unchanged,
    count(*) FILTER (return_pct IS NULL) AS no_reference,
    count(*) FILTER (return_basis = 'previous_close') AS unadjusted,
    CASE WHEN bool_or(status IN ('limited', 'no_limit')) THEN count(*) FILTER (closed_at = 'up') END AS limit_up,
    CASE WHEN limit_up IS NOT NULL THEN count(*) FILTER (closed_at = 'down') END AS limit_down,
    count(*) FILTER (closed_at IS NULL) AS limit_unknown,
    CASE WHEN limit_up = count(limit_streak) FILTER (closed_at = 'up') THEN greatest(max(limit_streak), 0) END
        AS longest_up_streak,
    CASE WHEN limit_down = count(limit_streak) FILTER (closed_at = 'down') THEN greatest(-min(limit_streak), 0) END
        AS longest_down_streak,
    round(median(return_pct), 8) AS median_return_pct,
    sum(volume)::BIGINT AS volume,
    -- Summed in whole fen, so that the result does not depend on the order of the rows.
    CASE WHEN count(amount) = count(*) THEN sum(round(amount * 100)::HUGEINT)::DOUBLE / 100 END AS amount,
    -- The symbol breaks ties.
    array_to_string(min_by(symbol, (-return_pct, symbol), 10) FILTER (return_pct > 0), ' ') AS top_gainers,
    array_to_string(min_by(symbol, (return_pct, symbol), 10) FILTER (return_pct < 0), ' ') AS top_losers,
    array_to_string(min_by(symbol, (-amount, symbol), 10) FILTER (amount > 0), ' ') AS most_traded
FROM kline
JOIN basic_stats USING (symbol, trade_date)
JOIN price_limits USING (symbol, trade_date)
WHERE trade_date IN (SELECT unnest($days::DATE[]))
GROUP BY trade_date
ORDER BY trade_date
