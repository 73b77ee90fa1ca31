//! The pool of connections that reads go through.

use std::time::Duration;

use deadpool_postgres::{Pool, PoolError};
use tokio::time::{sleep, timeout};
use tokio_postgres::Row as Found;

use super::sql::{Statement, pipeline};
use crate::Error;

const READ_PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

tokio::task_local! {
    static WAITS: ();
}

/// Runs `work` with reads that wait for a database that is away, rather than fail. The caller bounds the wait.
pub fn waiting_out_outages<F: Future>(work: F) -> impl Future<Output = F::Output> {
    WAITS.scope((), work)
}

/// Runs the statements on a reader's connection. Several see one snapshot.
pub(super) async fn run(pool: &Pool, mut statements: Vec<Statement>) -> Result<Vec<Vec<Found>>, Error> {
    let several = statements.len() > 1;
    if several {
        statements.insert(0, Statement::new("begin isolation level repeatable read read only", Vec::new()));
        statements.push(Statement::new("commit", Vec::new()));
    }
    let mut results = loop {
        match attempt(pool, &statements).await {
            Err(error) if WAITS.try_with(|()| ()).is_ok() => tracing::warn!(%error, "a read is waiting for the store"),
            result => break result?,
        }
        sleep(RETRY_PAUSE).await;
    };
    if several {
        results.pop();
        results.remove(0);
    }
    Ok(results)
}

async fn attempt(pool: &Pool, statements: &[Statement]) -> Result<Vec<Vec<Found>>, Error> {
    let read = async {
        // The pool's own text leaves out what the database said.
        let client = pool.get().await.map_err(|error| match error {
            PoolError::Backend(cause) => cause.into(),
            other => Error::backend(other),
        })?;
        pipeline(&client, statements).await
    };
    timeout(READ_PATIENCE, read).await.map_err(|_| Error::backend("the database did not answer"))?
}
