"""Runs revisions inside the transaction that `app.gallery.schema` has opened and locked."""

from alembic import context

from app.gallery.tables import metadata
from migrations import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
