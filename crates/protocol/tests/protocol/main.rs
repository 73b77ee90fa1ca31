//! The protocol crate, through its public interface.

mod typescript;
