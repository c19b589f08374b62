//! Shows what kb's crates say through `tracing`: warnings always, and with `-v` what was asked,
//! dropped or rebuilt, and why.

use std::fmt::{self, Write};
use std::sync::Mutex;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::terminal;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

pub fn start(is_verbose: bool) {
    // Other crates' events could hold a request's headers, and with them a token.
    let ours = Targets::new().with_target("kb", if is_verbose { Level::DEBUG } else { Level::WARN });
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ToTerminal).with(ours))
        .expect("it is set only here");
    // A panic in a damaged index is caught and mended, so it is printed only if it reaches `main`.
    std::panic::set_hook(Box::new(|panic| {
        tracing::debug!("{panic}");
        _ = LAST_PANIC.lock().map(|mut last| *last = panic.to_string());
    }));
}

pub fn last_panic() -> String {
    LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default()
}

/// The events quote logs and issues, so they pass the terminal's gate like any other text.
struct ToTerminal;

impl<S: Subscriber> Layer<S> for ToTerminal {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| _ = write!(text, "{value:?}"));
        if *event.metadata().level() <= Level::WARN { terminal::warning(&text) } else { terminal::debug(&text) }
    }
}
