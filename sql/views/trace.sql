SELECT created_at AS time, type, sender, receiver, dataset, version, text
FROM messages
WHERE correlation_id IN (
    SELECT correlation_id FROM messages
    WHERE length(:id) >= 6 AND :id IN (substr(correlation_id, 1, length(:id)), substr(run_id, 1, length(:id)))
    UNION SELECT correlation_id FROM versions WHERE CAST(version AS TEXT) = :id
)
ORDER BY number
