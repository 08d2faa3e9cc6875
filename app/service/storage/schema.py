"""The database's tables, and the steps that bring an older one up to date."""

# Step n takes a database from version n to n + 1. A released step never changes: add another.
STEPS = [
    """
    CREATE TABLE batches (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        added_at TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'uploaded',
        options TEXT NOT NULL DEFAULT '{}',  -- JSON: lang, format, columns
        error TEXT NOT NULL DEFAULT '',
        notes TEXT NOT NULL DEFAULT '[]',  -- JSON
        expected INTEGER,  -- how many lines there will be
        lines INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE files (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        name TEXT NOT NULL COLLATE NOCASE,
        content BLOB NOT NULL,
        PRIMARY KEY (batch, name)
    );
    CREATE TABLE lines (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        position INTEGER NOT NULL,  -- from 0, in the order of coding
        first_of_certificate INTEGER NOT NULL,  -- a position
        first_equal INTEGER NOT NULL,  -- the position of the first line of this wording and language
        certificate TEXT NOT NULL,
        number INTEGER,
        lang TEXT,
        sex INTEGER,
        age REAL,
        row INTEGER NOT NULL,
        text TEXT NOT NULL,
        answer TEXT NOT NULL,  -- JSON: the model's [codes, evidence, confidences, alternatives]; never changed
        confidence REAL NOT NULL,
        review TEXT NOT NULL,
        is_given INTEGER NOT NULL,  -- the answer holds the codes that the file came with
        decision INTEGER,  -- the one in force
        revision INTEGER NOT NULL DEFAULT 0,  -- counts the changes of decision
        PRIMARY KEY (batch, position)
    );
    CREATE INDEX pending_lines ON lines (batch, confidence, position) WHERE review != '' AND decision IS NULL;
    CREATE INDEX decided_lines ON lines (batch, decision DESC, position) WHERE decision IS NOT NULL;
    CREATE INDEX equal_lines ON lines (batch, first_equal, decision) WHERE NOT is_given;
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        position INTEGER NOT NULL,  -- the line that the coder had open
        codes TEXT NOT NULL,  -- separated by spaces
        made_at TEXT NOT NULL,
        undone_at TEXT
    );
    CREATE INDEX batch_decisions ON decisions (batch);
    CREATE TABLE changes (
        decision INTEGER NOT NULL REFERENCES decisions ON DELETE CASCADE,
        position INTEGER NOT NULL,
        previous INTEGER,  -- the decision that undoing this one brings back
        PRIMARY KEY (decision, position)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE decisions ADD COLUMN for_equal_lines INTEGER NOT NULL DEFAULT 0;
    UPDATE decisions SET for_equal_lines = (SELECT count(*) > 1 FROM changes WHERE decision = decisions.id);
    -- The end of such a message quoted the file's first row.
    UPDATE batches SET error = substr(error, 1, instr(error, ' Columns found: ') - 1)
        WHERE instr(error, ' Columns found: ');

    ALTER TABLE batches ADD COLUMN practice TEXT;  -- empty with no certificates, and NULL with no causes for them
    ALTER TABLE batches ADD COLUMN copy_of INTEGER;
    UPDATE batches SET practice = '' WHERE id NOT IN (SELECT batch FROM lines WHERE certificate != '');
    ALTER TABLE decisions ADD COLUMN coder TEXT NOT NULL DEFAULT '';
    ALTER TABLE decisions ADD COLUMN part_of INTEGER;  -- a certificate's decision
    CREATE INDEX parts ON decisions (part_of);
    CREATE INDEX later_changes ON changes (previous) WHERE previous IS NOT NULL;
    ALTER TABLE lines ADD COLUMN interval TEXT NOT NULL DEFAULT '';
    ALTER TABLE lines RENAME COLUMN first_of_certificate TO certificate_number;

    -- Scattered rows become one certificate, and lines that differ in a sign are no longer equal.
    CREATE TABLE firsts AS
        SELECT batch, position,
            CASE certificate WHEN '' THEN position
                ELSE min(position) OVER (PARTITION BY batch, certificate) END AS of_certificate,
            min(position) OVER (PARTITION BY batch, first_equal, equal_form(text)) AS of_equals
        FROM lines;
    CREATE INDEX first_positions ON firsts (batch, position);
    UPDATE lines SET (certificate_number, first_equal) =
        (SELECT of_certificate, of_equals FROM firsts WHERE batch = lines.batch AND position = lines.position);
    DROP TABLE firsts;
    CREATE INDEX certificate_lines ON lines (batch, certificate_number, position);

    CREATE TABLE certificates (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        number INTEGER NOT NULL,  -- in the file's order
        key TEXT NOT NULL,
        -- These four follow from the rest and from the lines.
        words TEXT NOT NULL DEFAULT '',  -- what a search reads
        state TEXT NOT NULL DEFAULT '',
        rank REAL NOT NULL DEFAULT 0,  -- the lowest is listed first
        cause TEXT NOT NULL DEFAULT '',
        facts TEXT NOT NULL DEFAULT '{}',  -- JSON: those of a Certificate's fields that are known, such as manner
        is_placed INTEGER NOT NULL DEFAULT 1,  -- its lines' places on the form are known
        model_selection TEXT,  -- JSON; never changed
        selection TEXT,  -- JSON, while any of its lines is decided
        decision INTEGER,  -- the one in force
        revision INTEGER NOT NULL DEFAULT 0,  -- counts the changes to it and to its lines
        PRIMARY KEY (batch, number)
    ) WITHOUT ROWID;
    CREATE INDEX queue ON certificates (batch, state, rank, number);
    CREATE INDEX keys ON certificates (batch, key);
    CREATE TABLE certificate_decisions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        certificate_number INTEGER NOT NULL,
        action TEXT NOT NULL,
        cause TEXT NOT NULL,
        seen TEXT NOT NULL,  -- the lines' codes, which the cause holds for
        note TEXT NOT NULL,
        coder TEXT NOT NULL,
        made_at TEXT NOT NULL,
        undone_at TEXT,
        previous INTEGER  -- the decision that undoing this one brings back
    );
    CREATE INDEX decisions_of_certificates ON certificate_decisions (batch, certificate_number);
    INSERT INTO certificates (batch, number, key)
        SELECT batch, position, certificate FROM lines WHERE position = certificate_number;
    """,
]
