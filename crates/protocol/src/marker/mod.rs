//! Widget markers in text.
