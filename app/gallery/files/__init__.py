"""The files that hold gallery data outside the database: exports, backups and the spool."""
