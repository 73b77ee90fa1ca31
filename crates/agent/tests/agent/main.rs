//! Providers and the model loop, against a strict loopback model.

mod fuzz;
mod mcp;
mod providers;
