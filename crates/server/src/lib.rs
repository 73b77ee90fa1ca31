//! Antiphon's HTTP API, sign-in, live reads and web app.
