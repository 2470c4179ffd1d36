"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("key_id", sa.String(length=36), nullable=True),
        sa.Column("request_id", sa.String(length=64), nullable=True),
        sa.Column("action", sa.String(length=32), nullable=False),
        sa.Column("collection", sa.String(length=64), nullable=True),
        sa.Column("subject_id", sa.String(length=36), nullable=True),
        sa.Column("target", sa.String(length=64), nullable=True),
        sa.Column("outcome", sa.String(length=16), nullable=True),
        sa.PrimaryKeyConstraint("number", name="pk_audit"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_audit_at", "audit", ["at"])
    op.create_index("ix_audit_subject_id", "audit", ["subject_id"])
    op.create_table(
        "collections",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("false_match_rate", sa.Double(), nullable=False),
        sa.Column("false_name_rate", sa.Double(), nullable=False),
        sa.Column("max_false_match_rate", sa.Double(), nullable=True),
        sa.Column("max_false_name_rate", sa.Double(), nullable=True),
        sa.Column("keep_crops", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("subject_count", sa.BigInteger(), nullable=False),
        sa.Column("face_count", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_collections"),
        sa.UniqueConstraint("name", name="uq_collections_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("hash", sa.String(length=64), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.String(length=16), nullable=False),
        sa.Column("collections", sa.JSON(), nullable=True),
        sa.Column("rate_limit", sa.Integer(), nullable=True),
        sa.Column("paid_until", sa.Double(), nullable=False),
        sa.Column("from_settings", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("hash", name="uq_keys_hash"),
    )
    op.create_table(
        "models",
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("id", sa.String(length=64), nullable=False),
        sa.Column("pipeline", sa.String(length=16), nullable=False),
        sa.Column("source", sa.String(length=16), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_models"),
    )
    op.create_table(
        "changes",
        sa.Column("collection_id", NUMBER, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("face_number", sa.BigInteger(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_changes_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("collection_id", "revision", name="pk_changes"),
    )
    op.create_index("ix_changes_at", "changes", ["at"])
    op.create_table(
        "subjects",
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("collection_id", NUMBER, nullable=False),
        sa.Column("name_bucket", sa.Integer(), nullable=False),
        sa.Column("face_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_subjects_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("number", name="pk_subjects"),
        sa.UniqueConstraint("id", name="uq_subjects_id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_subjects_collection_id_name_bucket", "subjects", ["collection_id", "name_bucket"]
    )
    op.create_index("ix_subjects_collection_id_number", "subjects", ["collection_id", "number"])
    op.create_index("ix_subjects_expires_at", "subjects", ["expires_at"])
    op.create_table(
        "faces",
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("collection_id", NUMBER, nullable=False),
        sa.Column("subject_number", NUMBER, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        sa.Column("photo_digest", sa.String(length=64), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("crop", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_faces_collection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["subject_number"],
            ["subjects.number"],
            name="fk_faces_subject_number",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("number", name="pk_faces"),
        sa.UniqueConstraint("id", name="uq_faces_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_faces_collection_id_number", "faces", ["collection_id", "number"])
    op.create_index("ix_faces_subject_number", "faces", ["subject_number"])
    op.create_table(
        "receipts",
        sa.Column("token", sa.String(length=64), nullable=False),
        sa.Column("fingerprint", sa.String(length=64), nullable=False),
        sa.Column("face_number", NUMBER, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["face_number"], ["faces.number"], name="fk_receipts_face_number", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token", name="pk_receipts"),
    )
    op.create_index("ix_receipts_at", "receipts", ["at"])
    op.create_index("ix_receipts_face_number", "receipts", ["face_number"])
    op.create_table(
        "stranded_faces",
        sa.Column("face_number", NUMBER, nullable=False),
        sa.Column("model_id", sa.String(length=64), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["face_number"],
            ["faces.number"],
            name="fk_stranded_faces_face_number",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("face_number", "model_id", name="pk_stranded_faces"),
    )
    op.create_table(
        "templates",
        sa.Column("face_number", NUMBER, nullable=False),
        sa.Column("model_id", sa.String(length=64), nullable=False),
        sa.Column("collection_id", NUMBER, nullable=False),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("template", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["face_number"], ["faces.number"], name="fk_templates_face_number", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("face_number", "model_id", name="pk_templates"),
    )
    op.create_index(
        "ix_templates_model_id_collection_id_face_number",
        "templates",
        ["model_id", "collection_id", "face_number"],
    )
