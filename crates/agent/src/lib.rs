//! Antiphon's model providers and the replies made with them.
