-- The arriving bars that would change a stored close.
SELECT
    new.symbol,
    new.trade_date,
    new.close AS new_close,
    old.close AS old_close,
    -- The same money at other prices and another volume is the same trading, adjusted.
    coalesce(
        abs(new.amount / old.amount - 1) < 1e-4 AND new.open != old.open AND new.volume != old.volume
            AND abs(new.close * new.volume / (old.close * old.volume) - 1) < 0.005,
        false
    ) AS is_rescaled
FROM ({arriving}) AS new
JOIN {table} AS old USING ({key})
WHERE abs(new.close - old.close) > {least_difference}
    -- A bar with no amount may be adjusted, and one with less volume and a range within ours was saved during trading.
    AND NOT (old.amount IS NULL AND new.amount IS NOT NULL)
    AND NOT coalesce(old.open = new.open AND old.high <= new.high AND old.low >= new.low AND old.volume < new.volume, false)
