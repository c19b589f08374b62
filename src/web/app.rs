//! What requests share: the current knowledge base and the bounds on work.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use kb_index::{Filter, Issue, KnowledgeBase, Overview};
use tokio::sync::Semaphore;

use super::Refusal;
use crate::logs::Log;
use crate::lookup::{self, Assessment};

/// Requests being received, waiting or running. With the body limit, this bounds memory.
const MOST_REQUESTS: usize = 64;
const LARGEST_TEXT_MIB: u64 = 64;
const MOST_CRASHES: usize = 200;
/// While an import runs the store is always ahead, so reopening has to be paced.
const BETWEEN_REOPENINGS: Duration = Duration::from_secs(1);
const OVERVIEW_ROWS: usize = 12;

pub(super) struct App {
    current: Mutex<Arc<Edition>>,
    /// `None` when listening beyond loopback, where any name may lead here.
    pub(super) allowed_hosts: Option<Vec<String>>,
    pub(super) requests: Semaphore,
    workers: Arc<Semaphore>,
}

/// The knowledge base as of one moment.
pub(super) struct Edition {
    pub(super) knowledge: KnowledgeBase,
    opened_at: Instant,
    overview: OnceLock<Overview>,
}

/// One more than the cores, so that one slow request does not halve a small machine.
pub(super) fn workers() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from) + 1
}

impl App {
    pub(super) fn new(knowledge: KnowledgeBase, allowed_hosts: Option<Vec<String>>) -> Self {
        Self {
            current: Mutex::new(Edition::new(knowledge)),
            allowed_hosts,
            requests: Semaphore::new(MOST_REQUESTS),
            workers: Arc::new(Semaphore::new(workers())),
        }
    }

    /// Runs `work` on a worker. A request that times out while it waits for one costs nothing.
    pub(super) async fn work<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Edition) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let failed = || Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "kb failed on this request");
        let permit = self.workers.clone().acquire_owned().await.map_err(|_| failed())?;
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work(&*self.edition()?)
        });
        done.await.map_err(|_| failed())?
    }

    fn edition(&self) -> Result<Arc<Edition>, Refusal> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let is_paced = current.knowledge.is_behind() && current.opened_at.elapsed() < BETWEEN_REOPENINGS;
        if !is_paced && current.knowledge.is_outdated()? {
            *current = Edition::new(current.knowledge.reopen()?);
        }
        Ok(current.clone())
    }
}

impl Edition {
    fn new(knowledge: KnowledgeBase) -> Arc<Self> {
        Arc::new(Self { knowledge, opened_at: Instant::now(), overview: OnceLock::new() })
    }

    pub(super) fn match_log(
        &self,
        bytes: &[u8],
        filter: &Filter,
        limit: usize,
    ) -> Result<(Log, Vec<Assessment>), Refusal> {
        let log = Log::read("-".to_owned(), bytes, LARGEST_TEXT_MIB << 20);
        let too_large = |what: String| {
            Err(Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the log {what}; send a part of it, or run kb match on it"),
            ))
        };
        match &log.error {
            Some(error) if error.kind() == std::io::ErrorKind::FileTooLarge => {
                too_large(format!("expands past the limit of {LARGEST_TEXT_MIB} MiB"))
            }
            Some(error) => Err(Refusal::new(StatusCode::BAD_REQUEST, format!("the log cannot be read: {error}"))),
            None if log.crashes().len() > MOST_CRASHES => {
                too_large(format!("is over the limit of {MOST_CRASHES} crashes"))
            }
            None => Ok(lookup::assess(&self.knowledge, &log, filter, limit).map(|answers| (log, answers))?),
        }
    }

    /// `path` is an id, a number, or `owner/repo/number`, since `#` is awkward in a URL.
    pub(super) fn issue(&self, path: &str) -> Result<Issue, Refusal> {
        let reference = match path.rsplit_once('/') {
            Some((repository, number)) if !path.contains('#') && !path.contains("://") => {
                format!("{}#{number}", repository.trim_end_matches("/issues"))
            }
            _ => path.to_owned(),
        };
        self.knowledge
            .find(&reference)?
            .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, format!("{reference} is not in the store")))
    }

    pub(super) fn overview(&self) -> Result<&Overview, Refusal> {
        match self.overview.get() {
            Some(overview) => Ok(overview),
            None => {
                Ok(self.knowledge.overview(OVERVIEW_ROWS).map(|overview| self.overview.get_or_init(|| overview))?)
            }
        }
    }
}
