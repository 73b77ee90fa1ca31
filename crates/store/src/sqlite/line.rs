//! The order in which the writer takes its jobs.
//!
//! A commit waits for its whole batch, so a batch takes only a few long commits, and short ones pass the rest. No
//! commit passes another of its own entity.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc;

use super::writer::{Job, Request};
use crate::{Commit, EntityId, Target};

/// Bounds how long the first commit of a batch waits for the rest.
const MAX_BATCH: usize = 1024;
/// A commit with more writes than this is long, such as the one that ends a streamed reply.
const SHORT_WRITES: usize = 64;
/// A batch takes long commits until they have this many writes, which is a few milliseconds' work.
const LONG_WRITES_IN_A_BATCH: usize = 400;

pub(super) struct Line {
    queue: mpsc::Receiver<Request>,
    /// Oldest first, and all older than those in `queue`.
    waiting: VecDeque<Request>,
}

/// The jobs of one transaction, including those that arrive while it is written.
pub(super) struct Batch<'a> {
    line: &'a mut Line,
    taken: usize,
    long_writes: usize,
    /// How many at the front of the line stay for a later batch, and their entities.
    passed: (usize, HashSet<EntityId>),
}

impl Line {
    pub(super) fn new(queue: mpsc::Receiver<Request>) -> Self {
        Self { queue, waiting: VecDeque::new() }
    }

    /// Waits for a job. `None` once no more can come.
    pub(super) fn next_batch(&mut self) -> Option<Batch<'_>> {
        if self.waiting.is_empty() {
            self.waiting.push_back(self.queue.recv().ok()?);
        }
        Some(Batch { line: self, taken: 0, long_writes: 0, passed: Default::default() })
    }
}

impl Iterator for Batch<'_> {
    type Item = Request;

    fn next(&mut self) -> Option<Request> {
        let (Line { queue, waiting }, (passed, entities)) = (&mut *self.line, &mut self.passed);
        while self.taken < MAX_BATCH {
            if *passed == waiting.len() {
                waiting.push_back(queue.try_recv().ok()?);
            }
            if let (Job::Commit(Commit { target: Target::Entity(entity), writes, .. }), _) = &waiting[*passed] {
                let is_long = writes.len() > SHORT_WRITES;
                if is_long && self.long_writes >= LONG_WRITES_IN_A_BATCH || entities.contains(entity) {
                    entities.insert(*entity);
                    *passed += 1;
                    continue;
                }
                self.long_writes += if is_long { writes.len() } else { 0 };
            }
            self.taken += 1;
            return waiting.remove(*passed);
        }
        None
    }
}
