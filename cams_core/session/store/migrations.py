"""The schema, as named steps. A released step is never edited: add a new one."""

from sqlite_utils import Database, Migrations

migrations = Migrations("cams")

_OF_SESSION = "session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE"


@migrations()
def m001_first_schema(db: Database) -> None:
    for statement in [
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
            created_at REAL NOT NULL, first_items INTEGER NOT NULL,
            guidelines TEXT NOT NULL DEFAULT '', second_share REAL NOT NULL DEFAULT 0,
            settings TEXT NOT NULL, layout TEXT NOT NULL)""",
        f"""CREATE TABLE chunks (
            {_OF_SESSION}, start INTEGER NOT NULL, count INTEGER NOT NULL,
            truth BLOB, items BLOB NOT NULL, PRIMARY KEY (session_id, start))""",
        f"""CREATE TABLE item_ids (
            {_OF_SESSION}, item_id TEXT NOT NULL, position INTEGER NOT NULL,
            PRIMARY KEY (session_id, item_id)) WITHOUT ROWID""",
        f"""CREATE TABLE media (
            {_OF_SESSION}, path TEXT NOT NULL, content BLOB NOT NULL,
            PRIMARY KEY (session_id, path))""",
        f"""CREATE TABLE stretches (
            id INTEGER PRIMARY KEY, {_OF_SESSION}, sweep INTEGER NOT NULL, start INTEGER NOT NULL,
            count INTEGER NOT NULL, after_event INTEGER NOT NULL, moment TEXT NOT NULL,
            carry TEXT NOT NULL, rounds BLOB NOT NULL, marks BLOB NOT NULL,
            UNIQUE (session_id, sweep, start))""",
        "CREATE INDEX stretches_in_order ON stretches (session_id, id)",
        f"""CREATE TABLE queries (
            id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_SESSION}, position INTEGER NOT NULL,
            sweep INTEGER NOT NULL, item_id TEXT NOT NULL, model INTEGER NOT NULL,
            prediction INTEGER NOT NULL, probability REAL NOT NULL, propensity REAL NOT NULL,
            model_weights BLOB NOT NULL, second_opinion INTEGER NOT NULL)""",
        "CREATE INDEX queries_in_order ON queries (session_id, id)",
        f"""CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_SESSION}, kind TEXT NOT NULL,
            annotator TEXT NOT NULL, at REAL NOT NULL,
            query_id INTEGER REFERENCES queries ON DELETE CASCADE, opening INTEGER,
            position INTEGER, label TEXT, amount INTEGER)""",
        "CREATE INDEX events_in_order ON events (session_id, id)",
        "CREATE INDEX events_of_query ON events (query_id)",
        """CREATE UNIQUE INDEX one_outcome_per_opening ON events (query_id, opening)
            WHERE kind IN ('answer', 'skip', 'withdraw')""",
        f"""CREATE TABLE leases (
            query_id INTEGER PRIMARY KEY REFERENCES queries ON DELETE CASCADE, {_OF_SESSION},
            annotator TEXT NOT NULL, expires_at REAL NOT NULL)""",
        """CREATE TABLE users (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, role TEXT NOT NULL,
            token_hash TEXT NOT NULL UNIQUE, created_at REAL NOT NULL, revoked_at REAL)""",
        """CREATE TABLE experiments (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, created_at REAL NOT NULL,
            plan TEXT NOT NULL)""",
        """CREATE TABLE experiment_runs (
            experiment_id INTEGER NOT NULL REFERENCES experiments ON DELETE CASCADE,
            run TEXT NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (experiment_id, run))""",
    ]:
        db.execute(statement)
    db.execute("PRAGMA user_version = 1")


VERSION = 1
