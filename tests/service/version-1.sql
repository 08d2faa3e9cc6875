-- A database as schema version 1 stores it, with invented certificates. Every release must open it: never edit it.
PRAGMA application_id = 1768121459;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
INSERT INTO "batches" VALUES(1,'deaths.tsv','2026-01-05T09:00:00+00:00','ready','{"lang":"it","format":null,"columns":{}}','','[]',6,6);
CREATE TABLE changes (
        decision INTEGER NOT NULL REFERENCES decisions ON DELETE CASCADE,
        position INTEGER NOT NULL,
        previous INTEGER,  -- the decision that undoing this one brings back
        PRIMARY KEY (decision, position)
    ) WITHOUT ROWID;
INSERT INTO "changes" VALUES(1,0,NULL);
INSERT INTO "changes" VALUES(1,3,NULL);
INSERT INTO "changes" VALUES(1,5,NULL);
INSERT INTO "changes" VALUES(2,1,NULL);
INSERT INTO "changes" VALUES(3,4,NULL);
CREATE TABLE decisions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        position INTEGER NOT NULL,  -- the line that the coder had open
        codes TEXT NOT NULL,  -- separated by spaces
        made_at TEXT NOT NULL,
        undone_at TEXT
    );
INSERT INTO "decisions" VALUES(1,1,0,'J180','2026-01-05T09:01:00+00:00',NULL);
INSERT INTO "decisions" VALUES(2,1,1,'I10','2026-01-05T09:02:00+00:00','2026-01-05T09:02:30+00:00');
INSERT INTO "decisions" VALUES(3,1,4,'','2026-01-05T09:03:00+00:00',NULL);
CREATE TABLE files (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        name TEXT NOT NULL COLLATE NOCASE,
        content BLOB NOT NULL,
        PRIMARY KEY (batch, name)
    );
INSERT INTO "files" VALUES(1,'deaths.tsv',X'6365727469666963617465096C696E65097365780961676509746578740A3030370931093109383109506F6C6D6F6E6974650A303037093209310938310949637475732C20646961626574650A3030370936093109383109496E666172746F0A3030380931093209393009504F4C4D4F4E4954452E0A303038093609320939300973636F6E6F7363697574610A3030390931093209363409706F6C6D6F6E6974650A');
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
INSERT INTO "lines" VALUES(1,0,0,0,'007',1,'it',1,81.0,2,'Polmonite','[["J189"], [[0, 9]], [0.6], [[["J180"], 0.2], [["J690"], 0.2]]]',0.6,'low confidence',0,1,1);
INSERT INTO "lines" VALUES(1,1,0,1,'007',2,'it',1,81.0,3,'Ictus, diabete','[["I64", "E149"], [[0, 5], [7, 14]], [0.4, 0.97], [[["I639", "E149"], 0.2]]]',0.4,'low confidence',0,NULL,2);
INSERT INTO "lines" VALUES(1,2,0,2,'007',6,'it',1,81.0,4,'Infarto','[["I219"], [[0, 7]], [0.99], []]',0.99,'',0,NULL,0);
INSERT INTO "lines" VALUES(1,3,3,0,'008',1,'it',2,90.0,5,'POLMONITE.','[["J189"], [[0, 9]], [0.6], [[["J180"], 0.2], [["J690"], 0.2]]]',0.6,'low confidence',0,1,1);
INSERT INTO "lines" VALUES(1,4,3,4,'008',6,'it',2,90.0,6,'sconosciuta','[[], [], [], []]',0.1,'text with no code',0,3,1);
INSERT INTO "lines" VALUES(1,5,5,0,'009',1,'it',2,64.0,7,'polmonite','[["J189"], [[0, 9]], [0.6], [[["J180"], 0.2], [["J690"], 0.2]]]',0.6,'low confidence',0,1,1);
CREATE INDEX pending_lines ON lines (batch, confidence, position) WHERE review != '' AND decision IS NULL;
CREATE INDEX decided_lines ON lines (batch, decision DESC, position) WHERE decision IS NOT NULL;
CREATE INDEX equal_lines ON lines (batch, first_equal, decision) WHERE NOT is_given;
CREATE INDEX batch_decisions ON decisions (batch);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('batches',1);
INSERT INTO "sqlite_sequence" VALUES('decisions',3);
COMMIT;
