//! Shows an import's events: a bar on a terminal, and an occasional line in a job's log.

use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use kb_importers::Event;

use super::terminal::{self, safe};

const BETWEEN_LOG_LINES: Duration = Duration::from_secs(30);

pub struct Progress {
    bar: ProgressBar,
    failures: AtomicU64,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self::named("importing")
    }

    /// With no bar, for [`Self::say`].
    pub fn in_words(work: &'static str) -> Self {
        let progress = Self::named(work);
        ProgressStyle::with_template("{prefix}: {msg}").into_iter().for_each(|style| progress.bar.set_style(style));
        progress
    }

    pub fn named(work: &'static str) -> Self {
        let style =
            ProgressStyle::with_template("{prefix} {bar:24} {msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            bar: ProgressBar::no_length().with_style(style).with_prefix(work),
            failures: AtomicU64::new(0),
            last_line: Mutex::new(Instant::now()),
        }
    }

    /// Says what is being done before there is anything to count.
    pub fn begin(&self, work: &'static str) {
        self.bar.set_message(work);
        self.bar.enable_steady_tick(Duration::from_secs(1));
    }

    /// Says how work stands that cannot be counted.
    pub fn say(&self, text: &str) {
        let text = format!("{text}, after {}", HumanDuration(self.bar.elapsed()));
        self.log_now_and_then(&text);
        self.bar.set_message(text);
    }

    pub fn show(&self, event: Event<'_>) {
        match event {
            Event::Stage(name) => {
                self.bar.reset();
                self.bar.set_prefix(safe(name));
                self.log(&format!("importing {name}"));
            }
            Event::Counted { done, total } => {
                self.advance(done, total, || format!("{} of {}", HumanCount(done), HumanCount(total)))
            }
            Event::Read { done, total } if done != self.bar.position() => {
                self.advance(done, total, || format!("{} of {}", HumanBytes(done), HumanBytes(total.max(done))))
            }
            Event::Waiting { reason, duration } => {
                let text = waiting(reason, duration);
                self.bar.set_message(safe(&text));
                self.bar.force_draw();
                self.log(&text);
            }
            Event::Warning(text) => self.bar.suspend(|| terminal::warning(text)),
            Event::Failed { place, reason } => {
                self.failures.fetch_add(1, Ordering::Relaxed);
                self.bar.suspend(|| terminal::error(&format!("{}: {reason}", safe(place))));
            }
            Event::Read { .. } => {}
        }
    }

    /// Clears the bar, and returns how many files or records failed.
    pub fn finish(&self) -> u64 {
        self.bar.finish_and_clear();
        self.failures.load(Ordering::Relaxed)
    }

    fn advance(&self, done: u64, total: u64, amount: impl Fn() -> String) {
        let is_first = self.bar.position() == 0;
        self.bar.set_length(total.max(done));
        self.bar.set_position(done);
        // A resumed import starts far along, which says nothing of its speed.
        if is_first {
            self.bar.reset_eta();
        }
        let text = if is_first { amount() } else { format!("{}, {} left", amount(), HumanDuration(self.bar.eta())) };
        self.log_now_and_then(&text);
        self.bar.set_message(text);
    }

    fn log_now_and_then(&self, text: &str) {
        if let Some(mut last_line) =
            self.last_line.lock().ok().filter(|last_line| last_line.elapsed() > BETWEEN_LOG_LINES)
        {
            *last_line = Instant::now();
            self.log(&format!("{}: {text}", self.bar.prefix()));
        }
    }

    fn log(&self, text: &str) {
        if self.bar.is_hidden() {
            _ = writeln!(std::io::stderr(), "{}", terminal::without_runner_commands(&safe(text)));
        }
    }
}

pub fn waiting(reason: &str, duration: Duration) -> String {
    let until = jiff::Zoned::now().saturating_add(duration);
    format!("waiting until {} ({}): {reason}", until.strftime("%T"), HumanDuration(duration))
}
