//! Antiphon's durable store: one narrow trait, on SQLite.
