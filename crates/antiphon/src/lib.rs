//! Hosts chat agents with slash commands, forms and durable questions.
