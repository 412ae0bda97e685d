-- The days on which the set of facts in force changes, and what that adds to their digest.
SELECT day, (sum(change) % {modulus})::BIGINT
FROM (
    SELECT unnest([first_day, last_day + 1]) AS day, unnest([1, -1]) * md5_number_lower(fact)::HUGEINT AS change
    FROM ({facts}) AS facts (first_day, last_day, fact)
)
WHERE day IS NOT NULL
GROUP BY day
