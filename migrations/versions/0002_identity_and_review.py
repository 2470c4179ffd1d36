"""External ids, origins, the review's tables, and no personal values in Postgres's statistics.

Names stay as they were written, even two that now count as one: only what is derived from them is
computed again.
"""

import sqlalchemy as sa
from alembic import op

from app.gallery.queries.subjects import name_columns

revision = "0002"
down_revision = "0001"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
BATCH = 5000
PERSONAL = {
    "subjects": ("name", "folded_name", "metadata", "external_id", "external_id_bucket", "origin"),
    "faces": ("photo_digest", "details", "crop", "origin"),
    "templates": ("key", "template"),
    "receipts": ("fingerprint",),
    "key_vectors": ("key",),  # there only if the pgvector index has been used
}


def upgrade() -> None:
    op.add_column("subjects", sa.Column("external_id", sa.Text()))
    op.add_column("subjects", sa.Column("external_id_bucket", sa.Integer()))
    op.add_column("subjects", sa.Column("origin", sa.Text()))
    op.add_column("subjects", sa.Column("reviewed_model", sa.String(64)))
    op.add_column("faces", sa.Column("origin", sa.Text()))
    op.add_column("models", sa.Column("setting", sa.String(64)))
    op.add_column("models", sa.Column("compatible_ids", sa.Text()))
    op.add_column("keys", sa.Column("last_used_at", sa.DateTime()))
    op.execute("UPDATE keys SET last_used_at = created_at WHERE from_settings")
    _derive_from_names()
    _index("subjects", "collection_id", "external_id_bucket")
    _index("subjects", "collection_id", "reviewed_model")
    _create_review_tables()
    if op.get_bind().dialect.name == "postgresql":
        _drop_personal_statistics()


def _derive_from_names() -> None:
    connection, after = op.get_bind(), 0
    read = sa.text(
        "SELECT number, name, folded_name, name_bucket FROM subjects "
        f"WHERE number > :after ORDER BY number LIMIT {BATCH}"
    )
    write = sa.text(
        "UPDATE subjects SET folded_name = :folded_name, name_bucket = :name_bucket "
        "WHERE number = :number"
    )
    while rows := connection.execute(read, {"after": after}).all():
        changed = [
            derived | {"number": row.number}
            for row in rows
            if (derived := name_columns(row.name))["folded_name"] != row.folded_name
            or derived["name_bucket"] != row.name_bucket
        ]
        if changed:
            connection.execute(write, changed)
        after = rows[-1].number


def _create_review_tables() -> None:
    op.create_table(
        "findings",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("id", sa.String(36), nullable=False, unique=True),
        sa.Column("collection_id", NUMBER, _link("collections.id"), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("face_number", NUMBER, _link("faces.number"), nullable=False),
        sa.Column("other_face_number", NUMBER, _link("faces.number"), nullable=False),
        sa.Column("matching_face_number", NUMBER, _link("faces.number", "SET NULL")),
        sa.Column("score", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    _index("findings", "collection_id", "number")
    for column in ("face_number", "other_face_number", "matching_face_number"):
        _index("findings", column)
    op.create_table(
        "dismissals",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("subject_number", NUMBER, _link("subjects.number"), nullable=False),
        sa.Column("face_number", NUMBER, _link("faces.number")),
        sa.Column("other_subject_number", NUMBER, _link("subjects.number")),
    )
    for column in ("subject_number", "face_number", "other_subject_number"):
        _index("dismissals", column)


def _drop_personal_statistics() -> None:
    """Giving a column its own type again rewrites no row, and discards the column's statistics.

    Deleting them from `pg_statistic` would need a superuser.
    """
    type_of = sa.text(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute "
        "WHERE attrelid = to_regclass(:table) AND attname = :column"
    )
    for table, columns in PERSONAL.items():
        for column in columns:
            if own_type := op.get_bind().scalar(type_of, {"table": table, "column": column}):
                op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {own_type}")
                op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")


def _link(parent: str, on_delete: str = "CASCADE") -> sa.ForeignKey:
    return sa.ForeignKey(parent, ondelete=on_delete)


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns))
