-- The days on which the set of facts in force changes, and a digest of it from each.
SELECT day, (sum(sum(change)) OVER (ORDER BY day) % 281474976710656)::BIGINT
FROM (
    SELECT unnest([first_day, last_day + 1]) AS day, unnest([1, -1]) * md5_number_lower(fact)::HUGEINT AS change
    FROM ({facts}) AS facts (first_day, last_day, fact)
)
WHERE day IS NOT NULL
GROUP BY day
ORDER BY day
