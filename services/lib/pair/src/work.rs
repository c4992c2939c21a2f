//! Computing off the runtime's threads, and waiting for a limited time.

use std::{num::NonZero, panic, sync::LazyLock, thread, time::Duration};

use futures::{FutureExt, future::Either};

use crate::PairError;

/// How many jobs of one kind run at once.
pub(crate) static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// Starts the job on another thread at once, whether or not the result is awaited.
pub(crate) fn offload<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, PairError> + Send + 'static,
) -> impl Future<Output = Result<T, PairError>> {
    tokio::task::spawn_blocking(job).map(|joined| match joined {
        Ok(result) => result,
        Err(error) if error.is_panic() => panic::resume_unwind(error.into_panic()),
        Err(shutdown) => Err(PairError::lost(shutdown)),
    })
}

/// Runs a job here if it takes less time than waking another thread would.
pub(crate) fn offload_unless<T: Send + 'static>(
    small: bool,
    job: impl FnOnce() -> Result<T, PairError> + Send + 'static,
) -> impl Future<Output = Result<T, PairError>> {
    if small { Either::Left(std::future::ready(job())) } else { Either::Right(offload(job)) }
}

pub(crate) async fn within<T>(
    patience: Duration,
    step: impl Future<Output = Result<T, PairError>>,
) -> Result<T, PairError> {
    tokio::time::timeout(patience, step).await.map_err(|_| PairError::Silent(patience))?
}
