//! Providers and the model loop, against a strict loopback model.

mod mcp;
mod providers;
