//! What requests share: the current knowledge base and the bounds on work.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use jiff::Timestamp;
use kb_index::{DupeFilter, Issue, KnowledgeBase, Pair};
use tokio::sync::Semaphore;

use super::Refusal;
use super::charts::Charts;
use crate::inbox::MIN_CHANCE;

/// Requests being received, waiting or running. With the body limit, this bounds memory.
const MAX_REQUESTS: usize = 64;
/// While an import runs the store is always ahead, so reopening has to be paced.
const BETWEEN_REOPENINGS: Duration = Duration::from_secs(1);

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
    charts: OnceLock<Charts>,
    inbox: Mutex<Option<Arc<Inbox>>>,
}

/// The likely duplicates that were last asked for.
pub(super) struct Inbox {
    since: Option<Timestamp>,
    pub(super) pairs: Vec<Pair>,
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
            requests: Semaphore::new(MAX_REQUESTS),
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
        Arc::new(Self { knowledge, opened_at: Instant::now(), charts: OnceLock::new(), inbox: Mutex::default() })
    }

    pub(super) fn issue(&self, path: &str) -> Result<Issue, Refusal> {
        let reference = reference_in(path);
        self.knowledge
            .find(&reference)?
            .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, format!("{reference} is not in the store")))
    }

    pub(super) fn charts(&self) -> Result<&Charts, Refusal> {
        match self.charts.get() {
            Some(charts) => Ok(charts),
            None => Ok(Charts::of(&self.knowledge).map(|charts| self.charts.get_or_init(|| charts))?),
        }
    }

    /// Kept, so that paging is quick, and so that a request that timed out is answered on its next try.
    pub(super) fn inbox(&self, since: Option<Timestamp>) -> Result<Arc<Inbox>, Refusal> {
        let mut kept = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(inbox) = kept.as_ref().filter(|inbox| inbox.since == since) {
            return Ok(inbox.clone());
        }
        let mut pairs = self.knowledge.likely_duplicates(&DupeFilter { since, ..DupeFilter::default() })?;
        pairs.retain(|pair| pair.score >= MIN_CHANCE);
        Ok(kept.insert(Arc::new(Inbox { since, pairs })).clone())
    }
}

/// `path` is an id, a number, or `owner/repo/number`, since `#` is awkward in a URL.
pub(super) fn reference_in(path: &str) -> String {
    match path.rsplit_once('/') {
        Some((repository, number)) if !path.contains('#') && !path.contains("://") => {
            format!("{}#{number}", repository.trim_end_matches("/issues"))
        }
        _ => path.to_owned(),
    }
}
