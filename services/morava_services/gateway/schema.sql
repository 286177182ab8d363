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
    -- For the worklist: the best candidate's score, as JSON the marks at each operating point, and the warnings.
    top_score REAL NOT NULL DEFAULT 0,
    mark_counts TEXT NOT NULL DEFAULT '{}',
    warning TEXT NOT NULL DEFAULT '',
    response BLOB,
    -- An upload until it is analysed; for a study's image, the viewing copy once it is.
    file TEXT,
    at REAL NOT NULL
);
CREATE INDEX jobs_by_status ON jobs (status, is_prior);
CREATE INDEX jobs_without_study ON jobs (at) WHERE NOT wants_view;

CREATE TABLE studies (
    id TEXT PRIMARY KEY,
    issuer TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    patient_name TEXT NOT NULL,
    accession TEXT NOT NULL,
    uid TEXT NOT NULL,
    date TEXT NOT NULL,
    search TEXT NOT NULL,
    received TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    -- Empty for a study that was uploaded in the console.
    sender TEXT NOT NULL,
    model TEXT NOT NULL,
    operating_point TEXT NOT NULL,
    is_prior INTEGER NOT NULL,
    is_open INTEGER NOT NULL DEFAULT 1,
    is_marked INTEGER NOT NULL DEFAULT 0,
    -- Counts changes, so that a report that was built meanwhile is not filed.
    revision INTEGER NOT NULL DEFAULT 0,
    at REAL NOT NULL,
    read_by TEXT NOT NULL DEFAULT '',
    -- These seven repeat other tables, for the worklist to sort by. Inserting into `changed_studies` renews them.
    outcome TEXT NOT NULL DEFAULT '',
    not_sent TEXT NOT NULL DEFAULT '',
    top_score REAL NOT NULL DEFAULT 0,
    marks INTEGER NOT NULL DEFAULT 0,
    is_doubted INTEGER NOT NULL DEFAULT 0,
    reader_masses INTEGER NOT NULL DEFAULT 0,
    rejected INTEGER NOT NULL DEFAULT 0,
    state TEXT AS (iif(is_open, 'open', outcome)),
    is_whole INTEGER AS (state IN ('masses marked', 'no masses marked') AND NOT is_doubted) STORED,
    has_mass INTEGER AS (reader_masses OR marks > rejected) STORED,
    -- A study that was not wholly analysed, or that the model warned about, stands above every clean one.
    suspicion REAL AS (top_score + iif(has_mass, 4, iif(is_whole, 0, 2))) STORED
);
CREATE INDEX worklist ON studies (suspicion, at, has_mass, is_whole, read_by, search);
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
CREATE INDEX images_in_conflict ON images (study) WHERE is_conflict;

-- A reader's verdict on one of an image's findings or, with no finding, a mass that the reader added.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
    finding INTEGER,
    rejected INTEGER NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    width REAL NOT NULL,
    height REAL NOT NULL,
    pathology TEXT NOT NULL,
    reader TEXT NOT NULL,
    UNIQUE (image, finding)
);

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

CREATE VIEW latest_reports AS
SELECT * FROM reports AS own WHERE version = (SELECT max(version) FROM reports WHERE study = own.study);

-- A conflict is refused, since a mark that names its UID could be drawn on the other image. It is pending until
-- it is decoded, which may show it to be the same image in another transfer syntax.
CREATE VIEW study_images AS
SELECT images.id, study, images.uid, content, source, label, for_processing, is_conflict, job, response,
    jobs.file AS view_file, iif(is_conflict, '', coalesce(warning, '')) AS warning,
    iif(is_conflict AND status IS NOT 'pending', 'refused', coalesce(status, 'refused')) AS status,
    iif(is_conflict, 'a conflict: its UID was already received with other pixels',
        coalesce(jobs.reason, images.reason)) AS reason,
    iif(is_conflict, 0, coalesce(jobs.top_score, 0)) AS top_score,
    iif(is_conflict, 0, coalesce(json_extract(mark_counts, '$.' || operating_point), 0)) AS marks
FROM images JOIN studies ON studies.id = study LEFT JOIN jobs ON jobs.id = job;

CREATE VIEW changed_studies AS SELECT NULL AS id;
CREATE TRIGGER study_changed INSTEAD OF INSERT ON changed_studies BEGIN
    UPDATE studies SET
        (outcome, not_sent) =
            (SELECT coalesce(max(outcome), ''), coalesce(max(not_sent), '') FROM latest_reports WHERE study = new.id),
        (top_score, marks, is_doubted) =
            (SELECT coalesce(max(top_score), 0), coalesce(sum(marks), 0), total(warning != '') > 0
            FROM study_images WHERE study = new.id),
        (reader_masses, rejected) =
            (SELECT count(*) FILTER (WHERE NOT rejected), count(*) FILTER (WHERE rejected)
            FROM images JOIN marks ON image = images.id WHERE study = new.id)
    WHERE id = new.id;
END;
CREATE TRIGGER image_came AFTER INSERT ON images BEGIN INSERT INTO changed_studies VALUES (new.study); END;
CREATE TRIGGER image_went AFTER DELETE ON images BEGIN INSERT INTO changed_studies VALUES (old.study); END;
CREATE TRIGGER report_came AFTER INSERT ON reports BEGIN INSERT INTO changed_studies VALUES (new.study); END;
CREATE TRIGGER report_routed AFTER UPDATE OF not_sent ON reports
BEGIN INSERT INTO changed_studies VALUES (new.study); END;
CREATE TRIGGER job_settled AFTER UPDATE OF status ON jobs
BEGIN INSERT INTO changed_studies SELECT study FROM images WHERE job = new.id; END;
CREATE TRIGGER mark_came AFTER INSERT ON marks
BEGIN INSERT INTO changed_studies SELECT study FROM images WHERE id = new.image; END;
CREATE TRIGGER mark_changed AFTER UPDATE ON marks
BEGIN INSERT INTO changed_studies SELECT study FROM images WHERE id = new.image; END;
CREATE TRIGGER mark_went AFTER DELETE ON marks
BEGIN INSERT INTO changed_studies SELECT study FROM images WHERE id = old.image; END;

-- A reader has not seen what came after the reading.
CREATE TRIGGER study_revised AFTER UPDATE OF revision ON studies
BEGIN UPDATE studies SET read_by = '' WHERE id = new.id AND read_by != ''; END;

-- `key` is the password stretched with `salt`. `tries` counts wrong ones, the last at the time `tried`.
CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    roles TEXT NOT NULL,
    salt BLOB,
    key BLOB,
    tries INTEGER NOT NULL DEFAULT 0,
    tried REAL NOT NULL DEFAULT 0,
    last_sign_in TEXT NOT NULL DEFAULT ''
);

-- Links and sessions. They expire by the wall clock, which runs while the gateway does not.
CREATE TABLE tokens (
    hash BLOB PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    kind TEXT NOT NULL,
    expires REAL NOT NULL
);

-- The secret from which exports make their pseudonyms.
CREATE TABLE pseudonyms (key BLOB NOT NULL);
INSERT INTO pseudonyms VALUES (randomblob(32));

-- Who did what, and to which study, job or account. It holds no identifier of a patient.
CREATE TABLE audit (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (time);

CREATE TABLE files (name TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
-- Has a row from an erasure until its traces are scrubbed, which a crash may delay.
CREATE TABLE unscrubbed (at REAL NOT NULL);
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
