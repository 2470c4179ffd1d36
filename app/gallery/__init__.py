"""The gallery in the database: tables, queries and the search index. All SQL is here."""
