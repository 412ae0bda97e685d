WITH pairs AS (
    SELECT
        own.row, own._doubt, other._doubt AS rival_doubt, own.amount, other.amount AS rival_amount,
        own.close != other.close AS differs, own.source != other.source AS is_other_source,
        -- A bar saved during trading has the same open as the finished one, a range within its, and less volume.
        own.open = other.open AND own.high <= other.high AND own.low >= other.low
            AND (own.volume < 0.99 * other.volume OR (differs AND own.volume < other.volume)) AS is_earlier,
        own.open = other.open AND own.high >= other.high AND own.low <= other.low AND own.volume > other.volume
            AS is_later
    FROM arriving AS own
    JOIN (
        SELECT symbol, trade_date, open, high, low, close, volume, amount, source, NULL AS _doubt FROM {table}
        UNION ALL SELECT * EXCLUDE (row) FROM arriving
    ) AS other USING (symbol, trade_date)
    WHERE own._doubt IS NOT NULL
)
SELECT DISTINCT row
FROM pairs
WHERE is_earlier
    OR (differs AND _doubt = 'no_amount' AND rival_amount IS NOT NULL)
    OR (differs AND _doubt = 'no_date' AND NOT is_later AND rival_doubt IS DISTINCT FROM 'no_date')
    OR (differs AND _doubt = 'out_of_range' AND is_other_source AND rival_doubt IS DISTINCT FROM 'out_of_range')
