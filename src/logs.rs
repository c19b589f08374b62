//! Finds logs and streams them through the reader.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use kb_crash::{Crash, Reading, Scanner};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::output::terminal;

const LARGEST_EXPANSION_GIB: u64 = 4;
const CHUNK_BYTES: usize = 128 << 10;
/// Logs are read in parallel this many at a time, and reported in order.
const LOGS_PER_ROUND: usize = 128;

pub struct Log {
    /// As the user gave it.
    pub name: String,
    pub bytes: u64,
    /// Why it could not be read, or not to its end.
    pub error: Option<String>,
    pub reading: Reading,
}

impl Log {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Self {
        let name = path.display().to_string();
        match open(path) {
            Ok(input) => Self::read(name, input, u64::MAX),
            Err(error) => Self { name, bytes: 0, error: Some(describe(&error)), reading: Reading::default() },
        }
    }

    /// One log that must be readable.
    pub fn open_one(path: &Path) -> Result<Self> {
        if path == Path::new("-") && io::stdin().is_terminal() {
            bail!("no log given\n  name a file, or pipe the compiler's output in");
        }
        let log = Self::open(path);
        log.warn_of_limits();
        log.error.as_ref().map_or(Ok(()), |error| Err(anyhow!("{}: {error}", log.name))).map(|()| log)
    }

    /// Stops once more than `most_bytes` of text have been read.
    pub fn read(name: String, input: impl Read + Send, most_bytes: u64) -> Self {
        let (mut scanner, mut bytes) = (Scanner::default(), 0);
        let mut scan = |mut text: Box<dyn Read + Send + '_>| {
            let mut chunk = Vec::new();
            text.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).inspect_err(|_| scanner.push(&chunk))?;
            if kb_importers::is_binary(&chunk) {
                return Err(io::Error::other("it is a binary file (or UTF-16 with no byte order mark), not a log"));
            }
            let mut length = chunk.len();
            while length > 0 && !scanner.is_full() && bytes <= most_bytes {
                scanner.push(&chunk[..length]);
                bytes += length as u64;
                length = text.read(&mut chunk)?;
            }
            Ok(())
        };
        let error = kb_importers::open_text(input, LARGEST_EXPANSION_GIB)
            .and_then(&mut scan)
            .err()
            .map(|error| describe(&error));
        Self { name, bytes, error, reading: scanner.finish() }
    }

    pub fn crashes(&self) -> &[Crash] {
        &self.reading.crashes
    }

    /// For each crash, the index of its first occurrence in this log.
    pub fn first_occurrences(&self) -> Vec<usize> {
        let mut firsts = std::collections::HashMap::new();
        let first = |(index, crash): (usize, &Crash)| {
            let names: Vec<_> = crash
                .frames
                .iter()
                .map(|frame| (frame.function.clone(), frame.address.map(|address| address & 0xfff)))
                .collect();
            *firsts
                .entry((
                    crash.signature(),
                    names,
                    crash.source_types.clone(),
                    crash.version.clone(),
                    crash.target.clone(),
                ))
                .or_insert(index)
        };
        self.crashes().iter().enumerate().map(first).collect()
    }

    /// Why there is no crash to show.
    pub fn absence(&self) -> &'static str {
        match (self.reading.killed, self.bytes) {
            (true, _) => {
                "no crash: the compiler was killed from outside, most often for lack of memory; try fewer parallel jobs"
            }
            (_, 0) => "the log is empty",
            _ => "no compiler crash found",
        }
    }

    /// Tells the user of any trouble, and says whether it was an error.
    pub fn report_trouble(&self) -> bool {
        self.warn_of_limits();
        self.error
            .as_ref()
            .inspect(|error| terminal::error(&format!("{}: {error}", terminal::safe(&self.name))))
            .is_some()
    }

    fn warn_of_limits(&self) {
        for limit in &self.reading.limits {
            terminal::warning(&format!("{}: {limit}", terminal::safe(&self.name)));
        }
    }
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Reads every log named, on all cores, and gives each to `take` in order with what `work` made of it.
pub fn each<T: Send>(
    paths: &[PathBuf],
    work: impl Fn(&Log) -> T + Sync,
    mut take: impl FnMut(Log, T) -> Result<()>,
) -> Result<()> {
    let process = |path: &PathBuf| {
        let log = Log::open(path);
        let made = work(&log);
        (log, made)
    };
    for round in expand(paths)?.chunks(LOGS_PER_ROUND) {
        let done = if let [only] = round { vec![process(only)] } else { round.par_iter().map(process).collect() };
        done.into_iter().try_for_each(|(log, made)| take(log, made))?;
    }
    Ok(())
}

/// Folders give their files in order, without hidden ones. No path at all is standard input.
fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if paths.is_empty() && io::stdin().is_terminal() {
        bail!("no log given\n  name a file or a folder, or pipe the compiler's output in");
    }
    let mut files = if paths.is_empty() { vec![PathBuf::from("-")] } else { Vec::new() };
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in
            walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            match entry {
                Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
                Err(error) if error.loop_ancestor().is_some() => terminal::warning(&error.to_string()),
                // Opening it fails again, and is reported in its turn.
                Err(error) => files.extend(error.path().map(Path::to_owned)),
            }
        }
        if files.len() == before {
            terminal::warning(&format!("{} holds no files", path.display()));
        }
    }
    Ok(files)
}

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file".to_owned(),
        io::ErrorKind::IsADirectory => "it is a folder, not a log".to_owned(),
        _ => error.to_string(),
    }
}
