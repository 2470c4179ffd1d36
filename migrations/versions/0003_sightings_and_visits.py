"""Sightings, unknown visitors' visits, and the setting that keeps those."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("collections", sa.Column("visitor_days", sa.Double()))
    _create_sightings()
    _create_visits()


def _create_sightings() -> None:
    op.create_table(
        "sightings",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("collection_id", NUMBER, _link("collections.id"), nullable=False),
        sa.Column("subject_number", NUMBER, _link("subjects.number")),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("last_seen", sa.DateTime(), nullable=False),
        sa.Column("score", sa.Double()),
        sqlite_autoincrement=True,
    )
    _index("sightings", "collection_id", "number")
    _index("sightings", "collection_id", "time")
    _index("sightings", "collection_id", "source", "time")
    _index("sightings", "subject_number", "time")


def _create_visits() -> None:
    personal = ("search_vector", "template", "crop")
    op.create_table(
        "visits",
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("id", sa.String(36), nullable=False, unique=True),
        sa.Column("collection_id", NUMBER, _link("collections.id"), nullable=False),
        sa.Column("visitor_id", sa.String(36), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("last_seen", sa.DateTime(), nullable=False),
        sa.Column("quality", sa.Double(), nullable=False),
        sa.Column("model_id", sa.String(64), nullable=False),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        *(sa.Column(name, sa.LargeBinary(), nullable=False) for name in personal),
        sqlite_autoincrement=True,
    )
    _index("visits", "visitor_id")
    _index("visits", "model_id")
    _index("visits", "collection_id", "time")
    if op.get_bind().dialect.name == "postgresql":
        for name in personal:
            op.execute(f"ALTER TABLE visits ALTER {name} SET STATISTICS 0")


def _link(parent: str) -> sa.ForeignKey:
    return sa.ForeignKey(parent, ondelete="CASCADE")


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns))
