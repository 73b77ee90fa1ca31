//! Antiphon's entities, inbox, wakes, schedules and questions.
