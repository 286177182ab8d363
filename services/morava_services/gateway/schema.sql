-- Times named `at` are the store's own clock: seconds that the gateway has run, which never jump.
-- Columns named `file` hold names in the `files` folder.

CREATE TABLE clock (at REAL NOT NULL);
INSERT INTO clock VALUES (0);

-- One analysis, named by a hash of its image, model and options.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    row_mm REAL,
    column_mm REAL,
    wants_view INTEGER NOT NULL,
    is_prior INTEGER NOT NULL DEFAULT 0,
    runs INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'pending',
    reason TEXT NOT NULL DEFAULT '',
    response BLOB,
    -- An upload until it is analysed; for a study's image, the viewing copy once it is.
    file TEXT,
    at REAL NOT NULL
);
CREATE INDEX jobs_by_status ON jobs (status, is_prior);

CREATE TABLE studies (
    id TEXT PRIMARY KEY,
    issuer TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    uid TEXT NOT NULL,
    date TEXT NOT NULL,
    sender TEXT NOT NULL,
    model TEXT NOT NULL,
    operating_point TEXT NOT NULL,
    is_prior INTEGER NOT NULL,
    is_open INTEGER NOT NULL DEFAULT 1,
    is_marked INTEGER NOT NULL DEFAULT 0,
    -- Counts changes, so that a report that was built meanwhile is not filed.
    revision INTEGER NOT NULL DEFAULT 0,
    at REAL NOT NULL
);
CREATE INDEX studies_open ON studies (is_open) WHERE is_open;
CREATE INDEX studies_by_patient ON studies (patient_id);
CREATE INDEX studies_by_age ON studies (at);

CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE,
    uid TEXT NOT NULL,
    pixels TEXT NOT NULL,
    content TEXT NOT NULL,
    source TEXT NOT NULL,
    label TEXT NOT NULL,
    for_processing INTEGER NOT NULL,
    is_conflict INTEGER NOT NULL,
    -- Either a job, or the reason why the header rules one out.
    job TEXT REFERENCES jobs,
    reason TEXT NOT NULL,
    -- The bytes as they were received, until the result is confirmed.
    file TEXT,
    UNIQUE (uid, pixels)
);
CREATE INDEX images_by_study ON images (study);
CREATE INDEX images_by_job ON images (job);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE,
    version INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    outcome TEXT NOT NULL,
    is_complete INTEGER NOT NULL,
    not_sent TEXT NOT NULL,
    UNIQUE (study, version)
);

CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE,
    form TEXT NOT NULL,
    series_uid TEXT NOT NULL,
    class_uid TEXT NOT NULL,
    uid TEXT NOT NULL,
    file TEXT
);
CREATE INDEX objects_by_report ON objects (report);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    object INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    destination TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    reason TEXT NOT NULL DEFAULT '',
    at REAL NOT NULL,
    retry_at REAL NOT NULL DEFAULT 0,
    UNIQUE (object, destination)
);
CREATE INDEX deliveries_undelivered ON deliveries (destination, state) WHERE state != 'delivered';

CREATE VIEW study_deliveries AS
SELECT deliveries.*, study, report, class_uid, uid, file
FROM deliveries JOIN objects ON objects.id = object JOIN reports ON reports.id = report;

CREATE VIEW study_images AS
SELECT images.id, study, uid, content, source, label, for_processing, is_conflict, job, response,
    jobs.file AS view_file, coalesce(status, 'refused') AS status, coalesce(jobs.reason, images.reason) AS reason
FROM images LEFT JOIN jobs ON jobs.id = job;

-- What was done on command, and to which study or job. It holds no identifier.
CREATE TABLE audit (time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, action TEXT NOT NULL, subject TEXT NOT NULL);

CREATE TABLE files (name TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
-- Files that no row names any more. The store removes them once the transaction is safe.
CREATE TABLE litter (name TEXT NOT NULL);

CREATE TRIGGER job_gone AFTER DELETE ON jobs WHEN old.file NOT NULL BEGIN INSERT INTO litter VALUES (old.file); END;
CREATE TRIGGER image_gone AFTER DELETE ON images WHEN old.file NOT NULL BEGIN INSERT INTO litter VALUES (old.file); END;
CREATE TRIGGER object_gone AFTER DELETE ON objects WHEN old.file NOT NULL BEGIN INSERT INTO litter VALUES (old.file); END;
CREATE TRIGGER job_freed AFTER UPDATE OF file ON jobs WHEN old.file NOT NULL BEGIN INSERT INTO litter VALUES (old.file); END;
CREATE TRIGGER image_freed AFTER UPDATE OF file ON images WHEN old.file NOT NULL BEGIN INSERT INTO litter VALUES (old.file); END;
CREATE TRIGGER object_freed AFTER UPDATE OF file ON objects WHEN old.file NOT NULL BEGIN INSERT INTO litter VALUES (old.file); END;

CREATE TRIGGER job_unused AFTER DELETE ON images WHEN NOT EXISTS (SELECT 1 FROM images WHERE job = old.job)
BEGIN DELETE FROM jobs WHERE id = old.job; END;
