-- A name is a run's id, an agent's or a service's. `beat_at` is in seconds since 1970.
CREATE TABLE IF NOT EXISTS heartbeats (name TEXT PRIMARY KEY, process TEXT, beat_at REAL NOT NULL, trouble TEXT);

-- A task is a dataset to collect, with a day as its subject, or another job with whatever it was asked to bring about.
CREATE TABLE IF NOT EXISTS attempts (
    task TEXT, subject TEXT, count INTEGER NOT NULL, last_at TEXT NOT NULL, PRIMARY KEY (task, subject)
);

-- The columns that hold several values are JSON.
CREATE TABLE IF NOT EXISTS requests (
    id TEXT PRIMARY KEY, days TEXT NOT NULL, study TEXT, options TEXT, priority INTEGER NOT NULL, correlation_id TEXT,
    asked_at REAL NOT NULL
);

-- `sent_to` has a digest of each address that has taken it.
CREATE TABLE IF NOT EXISTS alerts (
    key TEXT PRIMARY KEY, text TEXT NOT NULL, raised_at TEXT NOT NULL, sent_to TEXT NOT NULL DEFAULT ''
);
