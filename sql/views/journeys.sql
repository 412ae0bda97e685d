SELECT
    correlation_id AS id,
    min(created_at) AS started,
    max(created_at) AS ended,
    count(*) FILTER (WHERE type = 'ERROR') AS errors,
    group_concat(DISTINCT replace(dataset, 'raw/', '')) AS datasets
FROM messages
WHERE correlation_id IS NOT NULL
GROUP BY correlation_id
ORDER BY max(number) DESC
LIMIT 20
