SELECT
    source, dataset, sum(rows) AS rows, sum(rejected) AS rejected, sum(compared) AS compared, sum(disagreed) AS disagreed,
    count(DISTINCT CASE WHEN late_at_minutes IS NOT NULL THEN substr(noted_at, 1, 10) END) AS late_days,
    sum(requests) AS requests, sum(failed) AS failed, sum(blocks) AS blocks, max(noted_at) AS last_noted
FROM experience
GROUP BY source, dataset
