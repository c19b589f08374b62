//! One log of a baseline, and when a later log counts as the same.

use std::path::Path;
use std::sync::LazyLock;

use kb_crash::Crash;
use kb_matcher::{Clue, Profile};
use regex::Regex;
use serde::Deserialize;
use toml_edit::{Table, value};

use crate::draft;
use crate::output::terminal::is_hazard;

pub(super) const INPUTS_KEY: &str = "inputs";

static HOME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[A-Za-z]:)?/(?:(?:home|Users)/[^/]+|root)/").expect("a fixed pattern"));

/// A `[[crash.seen]]` table.
#[derive(Clone, Deserialize)]
pub(super) struct Written {
    version: Option<String>,
    target: Option<String>,
    /// A digest of the message and the pass, where the log leaves private words out of them.
    message: Option<String>,
    /// A digest of the compiled files' paths, where the log says too little to be compared.
    pub inputs: Option<String>,
    log: String,
}

/// A written log, read back.
#[derive(Clone)]
pub(super) struct AcceptedLog {
    pub written: Written,
    pub crash: Crash,
    profile: Profile,
    compilation: Option<Compilation>,
}

/// What stands in for a crash that says too little to be compared: this very compilation, failing this way.
#[derive(Clone, PartialEq)]
struct Compilation {
    version: Option<String>,
    signature: String,
    entries: Vec<String>,
    arguments: Vec<String>,
}

/// One of today's crashes.
pub(super) struct Today {
    profile: Profile,
    /// As it would be written.
    pub sighting: Option<AcceptedLog>,
    /// Each digest that its inputs may have been written with. Empty if it can be compared.
    inputs: Vec<String>,
}

impl Written {
    fn of(crash: &Crash) -> Self {
        // The team reviews this text, so nothing in it may hide or reorder the rest.
        let log = draft::public_log(crash).replace(|c| is_hazard(c) && c != '\n', " ") + "\n";
        Self { version: crash.version.clone(), target: crash.target.clone(), message: None, inputs: None, log }
    }

    fn crash(&self) -> Option<Crash> {
        let mut crash = kb_crash::read(&self.log).crashes.into_iter().next()?;
        (crash.version, crash.target) = (self.version.clone(), self.target.clone());
        Some(crash)
    }

    pub fn to_table(&self) -> Table {
        let keys = [
            ("version", self.version.as_ref()),
            ("target", self.target.as_ref()),
            ("message", self.message.as_ref()),
            (INPUTS_KEY, self.inputs.as_ref()),
            ("log", Some(&self.log)),
        ];
        keys.into_iter().filter_map(|(key, text)| Some((key, value(text?)))).collect()
    }
}

impl AcceptedLog {
    /// `None` if the log shows no crash.
    pub fn read(written: Written) -> Option<Self> {
        let crash = written.crash()?;
        // Written once more, so that it does not matter how the kb that made the file spelt a log.
        let respelt = Written::of(&crash).crash();
        let says_what_was_compiled =
            |crash: &Crash| written.inputs.is_some() || !crash.inputs().is_empty() || !crash.entries.is_empty();
        let compilation = respelt.filter(says_what_was_compiled).map(|crash| Compilation {
            signature: crash.signature(),
            arguments: crash.arguments(),
            version: crash.version,
            entries: crash.entries,
        });
        Some(Self { profile: Profile::of(&crash), written, crash, compilation })
    }

    /// It can accept only a crash that has one of these too.
    pub fn buckets(&self) -> impl Iterator<Item = Clue> {
        let of_compilation = self
            .compilation
            .iter()
            .map(|one| Clue::of_kind(b'C', &[&one.entries[..], &one.arguments].concat().join("\n")));
        self.profile.buckets().into_iter().chain(of_compilation)
    }

    pub fn accepts(&self, today: &Today) -> bool {
        self.profile.is_same_crash(&today.profile)
            || today.sighting.as_ref().is_some_and(|other| {
                let is_same_but_for_private_words = self.written.message.is_some()
                    && self.written.message == other.written.message
                    && self.profile.is_same_crash(&other.profile);
                is_same_but_for_private_words || self.is_same_compilation(other, &today.inputs)
            })
    }

    /// Without a digest, the files' names are all there is to go by.
    fn is_same_compilation(&self, other: &Self, other_inputs: &[String]) -> bool {
        let Written { message, inputs, .. } = &self.written;
        !other_inputs.is_empty()
            && self.compilation.is_some()
            && self.compilation == other.compilation
            && (message.is_none() || *message == other.written.message)
            && inputs.as_ref().is_none_or(|inputs| other_inputs.contains(inputs))
    }
}

impl Today {
    pub fn buckets(&self) -> impl Iterator<Item = Clue> {
        // Many logs share a command line, and only one that cannot be compared is recognised by that.
        let as_written = self.sighting.iter().flat_map(|written| {
            if self.inputs.is_empty() { Vec::from_iter(written.profile.buckets()) } else { written.buckets().collect() }
        });
        self.profile.buckets().into_iter().chain(as_written)
    }

    /// `checkout` is the folder of the project that the baseline is part of.
    pub fn new(crash: &Crash, checkout: &Path) -> Self {
        let (profile, mut written) = (Profile::of(crash), Written::of(crash));
        let mut inputs = Vec::new();
        if let Some(read_back) = written.crash() {
            let (own, public) = (message_digest(crash), message_digest(&read_back));
            written.message = (own != public).then_some(own);
            let public = Profile::of(&read_back);
            if !public.is_same_crash(if written.message.is_some() { &public } else { &profile }) {
                inputs = input_digests(crash, checkout);
                written.inputs = inputs.first().filter(|_| !crash.inputs().is_empty()).cloned();
            }
        }
        Self { profile, sighting: AcceptedLog::read(written), inputs }
    }
}

fn message_digest(crash: &Crash) -> String {
    let identity = crash.identity();
    digest([identity.message, identity.pass].map(Option::unwrap_or_default))
}

/// With paths taken from the checkout, which is elsewhere on each machine, and as the log has them, which is how
/// they were written if the log came from another machine. Whose home folder it is never counts.
fn input_digests(crash: &Crash, checkout: &Path) -> Vec<String> {
    let inputs = crash.inputs();
    let as_printed = |path: &String| HOME.replace(path, "~/").into_owned();
    let from_checkout = |path: &String| match Path::new(path).strip_prefix(checkout) {
        Ok(inside) => inside.to_string_lossy().replace('\\', "/"),
        Err(_) => as_printed(path),
    };
    vec![digest(inputs.iter().map(from_checkout)), digest(inputs.iter().map(as_printed))]
}

/// Short, so that it tells two texts apart without giving either away.
fn digest(texts: impl IntoIterator<Item = String>) -> String {
    let mut texts = Vec::from_iter(texts);
    texts.sort();
    format!("{:08x}", xxhash_rust::xxh3::xxh3_64(texts.join("\n").as_bytes()) >> 32)
}
