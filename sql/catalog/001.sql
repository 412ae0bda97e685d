-- One row for each commit to one dataset. The number rises over the whole store.
CREATE TABLE versions (
    version INTEGER PRIMARY KEY,
    dataset TEXT NOT NULL,
    first_day TEXT,
    last_day TEXT,
    days INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    engine TEXT NOT NULL,
    source TEXT,
    run_id TEXT,
    correlation_id TEXT,
    read_version INTEGER,
    created_at TEXT NOT NULL
);

-- An immutable set of rows in one engine. `retired_at` is set once no part refers to it. `verified_at` is in seconds
-- since 1970, like a file's own time.
CREATE TABLE segments (
    name TEXT PRIMARY KEY,
    dataset TEXT NOT NULL,
    engine TEXT NOT NULL,
    layout TEXT,
    rows INTEGER NOT NULL,
    checksum TEXT,
    retired_at TEXT,
    verified_at REAL,
    damage TEXT
) WITHOUT ROWID;

-- At version V, a day consists of its parts with the highest version not above V. Segment '' is an emptied day.
-- `masked` has the symbols, separated by spaces, whose rows in the segment do not count, and `rows` leaves them out.
CREATE TABLE parts (
    dataset TEXT NOT NULL,
    day TEXT NOT NULL,
    version INTEGER NOT NULL,
    segment TEXT NOT NULL,
    rows INTEGER NOT NULL,
    masked TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (dataset, day, version, segment)
) WITHOUT ROWID;

-- The outcome of the newest attempt at each day. `sequence` rises whenever an outcome changes.
CREATE TABLE verdicts (
    dataset TEXT NOT NULL,
    day TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    detail TEXT NOT NULL,
    read_version INTEGER,
    correlation_id TEXT,
    decided_at TEXT NOT NULL,
    PRIMARY KEY (dataset, day)
);
CREATE INDEX verdicts_by_sequence ON verdicts (sequence);

CREATE TABLE cleaning_reports (
    batch INTEGER PRIMARY KEY,
    dataset TEXT NOT NULL,
    source TEXT,
    first_day TEXT,
    last_day TEXT,
    rows_in INTEGER NOT NULL,
    kept INTEGER NOT NULL,
    rejected INTEGER NOT NULL,
    withheld INTEGER NOT NULL,
    held_days INTEGER NOT NULL,
    reasons TEXT NOT NULL,
    warnings TEXT NOT NULL,
    run_id TEXT,
    correlation_id TEXT,
    created_at TEXT NOT NULL
);

-- What index bars showed about days beyond the published calendar.
CREATE TABLE observed_days (
    day TEXT PRIMARY KEY,
    is_open INTEGER NOT NULL
) WITHOUT ROWID;

-- Saved studies. Each one's tables are Parquet files in results/<id>/. The columns that hold several values are JSON.
CREATE TABLE results (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT,
    version INTEGER NOT NULL,
    parameters TEXT NOT NULL,
    settings TEXT NOT NULL,
    summary TEXT NOT NULL,
    cautions TEXT NOT NULL,
    tables TEXT NOT NULL,
    run_id TEXT,
    correlation_id TEXT,
    created_at TEXT NOT NULL
);

-- What the agents told one another. A commit's messages are a part of its transaction.
CREATE TABLE messages (
    number INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    sender TEXT NOT NULL,
    receiver TEXT NOT NULL,
    dataset TEXT,
    version INTEGER,
    text TEXT NOT NULL,
    run_id TEXT,
    correlation_id TEXT,
    created_at TEXT NOT NULL
);
CREATE INDEX messages_by_correlation ON messages (correlation_id);

CREATE TABLE pins (
    name TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    created_at TEXT NOT NULL
);

-- Versions below the highest here can no longer be read, unless they are pinned or a saved result read them.
CREATE TABLE prunings (
    version INTEGER PRIMARY KEY
);

-- What the collector met at each source, and what the cleaner made of its rows. `kind` is asked, cleaned or probed.
CREATE TABLE experience (
    source TEXT NOT NULL,
    dataset TEXT NOT NULL,
    kind TEXT NOT NULL,
    noted_at TEXT NOT NULL,
    rows INTEGER NOT NULL,
    rejected INTEGER NOT NULL,
    compared INTEGER NOT NULL,
    disagreed INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    blocks INTEGER NOT NULL,
    slowed_to REAL,
    late_at_minutes INTEGER,
    PRIMARY KEY (noted_at, source, dataset, kind)
);
