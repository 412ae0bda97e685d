-- The counts that a bar takes: those that a vendor stated for the day, or else those of `share_changes`.
SELECT
    *,
    -- A vendor can raise its count weeks before the bonus issue that causes it.
    stated_total IS NOT NULL AND coalesce(abs(ln(stated_total / changed_total)) < 0.2, true) AS is_stated,
    round(if(is_stated, stated_total, changed_total)) AS total_shares,
    round(if(is_stated OR changed_total IS NULL, coalesce(stated_float, changed_float), changed_float)) AS float_shares
FROM both_counts
