//! Finds logs and streams them through the reader.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail};
use kb_crash::{Crash, Reading, Scanner, Searched};
use kb_unpack::Listed;
use rayon::prelude::*;

use crate::output::terminal;

pub const MAX_EXPANSION_BYTES: u64 = 4 << 30;
const CHUNK_BYTES: usize = 256 << 10;
/// Past this size, a log is searched on all cores, so many chunks at a time.
const MAX_BYTES_ON_ONE_CORE: u64 = 4 << 20;
const CHUNKS_PER_ROUND: usize = 16;
/// Enough empty lines that one text's crash does not run on into the next's.
pub const BETWEEN_LOGS: &str = match str::from_utf8(&[b'\n'; 256]) {
    Ok(lines) => lines,
    Err(_) => unreachable!(),
};
/// Logs are read in parallel this many at a time, while the round before is reported in order.
const LOGS_PER_ROUND: usize = 128;

pub struct Log {
    /// As the user gave it.
    pub name: String,
    pub bytes: u64,
    /// Why it could not be read, or not to its end.
    pub error: Option<io::Error>,
    pub reading: Reading,
    /// It is an archive, and no log was found in it.
    pub holds_no_file: bool,
    /// Its name is a file's, and so can be given to another command.
    pub is_file: bool,
    first_occurrences: OnceLock<Vec<usize>>,
}

impl Log {
    /// The log at `path`, or one for each member if it is an archive. `-` is standard input.
    fn open_each(path: &Path) -> Vec<Self> {
        let name = path.display().to_string();
        match open(path) {
            Ok(input) => Self::read_each(Scanner::default, name, input, MAX_EXPANSION_BYTES)
                .into_iter()
                .map(Self::on_disk)
                .collect(),
            Err(error) => vec![Self { error: Some(error), ..Self::empty(name) }],
        }
    }

    /// One log, or one for each member of an archive. Fails if the input expands past `max_bytes`.
    pub fn read_each(scanner: fn() -> Scanner, name: String, input: impl Read + Send, max_bytes: u64) -> Vec<Self> {
        let mut logs = Vec::new();
        let outcome = kb_unpack::each_text(input, max_bytes, |member, text| {
            let mut scanner = scanner();
            let mut log = Self::empty(member.map_or_else(|| name.clone(), |member| format!("{name}/{member}")));
            log.error = text.and_then(|text| log.scan(text, &mut scanner)).err();
            logs.push(Self { reading: scanner.finish(), ..log });
            ControlFlow::Continue(())
        });
        if outcome.is_err() || logs.is_empty() {
            logs.push(Self { error: outcome.err(), holds_no_file: true, ..Self::empty(name) });
        }
        logs
    }

    /// One log that must be readable.
    pub fn open_one(path: &Path, scanner: Scanner) -> Result<Self> {
        if path == Path::new("-") && io::stdin().is_terminal() {
            bail!("no log given\n  name a file, or pipe the compiler's output in");
        }
        let name = path.display().to_string();
        let input = open(path).map_err(|error| anyhow!("{name}: {error}"))?;
        let log = Self::read(scanner, name.clone(), input, MAX_EXPANSION_BYTES);
        log.warn_of_limits();
        log.error.as_ref().map_or(Ok(()), |error| Err(anyhow!("{name}: {error}"))).map(|()| log.on_disk())
    }

    /// Reads an archive's texts as one log. Fails if the input expands past `max_bytes`.
    pub fn read(mut scanner: Scanner, name: String, input: impl Read + Send, max_bytes: u64) -> Self {
        let mut log = Self::empty(name);
        log.error = each_log_text(input, max_bytes, |text| {
            let has_earlier = log.bytes > 0;
            scanner.push(if has_earlier { BETWEEN_LOGS.as_bytes() } else { &[] });
            log.scan(text, &mut scanner)
        })
        .err();
        Self { reading: scanner.finish(), ..log }
    }

    fn on_disk(self) -> Self {
        Self { is_file: Path::new(&self.name).is_file(), ..self }
    }

    fn empty(name: String) -> Self {
        Self {
            is_file: false,
            name,
            bytes: 0,
            error: None,
            reading: Reading::default(),
            holds_no_file: false,
            first_occurrences: OnceLock::new(),
        }
    }

    fn scan(&mut self, mut text: impl Read + Send, scanner: &mut Scanner) -> io::Result<()> {
        let mut chunk = Vec::new();
        text.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).inspect_err(|_| scanner.push(&chunk))?;
        refuse_binary(&chunk)?;
        let (mut length, bytes_before) = (chunk.len(), self.bytes);
        while length > 0 && !scanner.is_full() {
            scanner.push(&chunk[..length]);
            self.bytes += length as u64;
            if self.bytes - bytes_before > MAX_BYTES_ON_ONE_CORE {
                return self.scan_on_all_cores(text, scanner);
            }
            length = text.read(&mut chunk)?;
        }
        Ok(())
    }

    /// The threads take turns to read, and each searches what it has read while that is in its cache.
    fn scan_on_all_cores(&mut self, mut text: impl Read + Send, scanner: &mut Scanner) -> io::Result<()> {
        let mut chunks = vec![vec![0; CHUNK_BYTES]; CHUNKS_PER_ROUND];
        let mut ending = None;
        while ending.is_none() && !scanner.is_full() {
            let filled = chunks.iter_mut().map_while(|chunk| {
                let length = text.read(chunk).map_err(|error| ending = Some(Err(error))).ok()?;
                ending = (length == 0).then_some(Ok(()));
                self.bytes += length as u64;
                (length > 0).then_some(&chunk[..length])
            });
            let search = |(place, bytes)| (place, Searched::new(bytes));
            let mut searched: Vec<_> = filled.fuse().enumerate().par_bridge().map(search).collect();
            searched.sort_unstable_by_key(|&(place, _)| place);
            searched.into_iter().for_each(|(_, piece)| scanner.push_searched(piece));
        }
        ending.unwrap_or(Ok(()))
    }

    pub fn crashes(&self) -> &[Crash] {
        &self.reading.crashes
    }

    /// For each crash, the index of its first occurrence in this log.
    pub fn first_occurrences(&self) -> &[usize] {
        self.first_occurrences.get_or_init(|| kb_matcher::first_occurrences(self.crashes()))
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

/// All the text of a log that is to be kept.
pub fn whole_text(path: &Path, max_mib: u64) -> io::Result<String> {
    let (mut bytes, max_bytes) = (Vec::new(), max_mib << 20);
    each_log_text(open(path)?, MAX_EXPANSION_BYTES, |text| {
        let mut member = Vec::new();
        text.take(max_bytes + 1).read_to_end(&mut member)?;
        refuse_binary(&member)?;
        bytes.extend(if bytes.is_empty() { "" } else { BETWEEN_LOGS }.as_bytes().iter().chain(&member));
        if bytes.len() as u64 <= max_bytes {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it is over the limit of {max_mib} MiB for a stored log\n  cut out the crash; `kb extract` gives its line"
        )))
    })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Reads every log named, on all cores, and gives each to `take` in order with what `work` made of it.
pub fn each<T: Send>(
    paths: &[PathBuf],
    work: impl Fn(&Log) -> T + Sync,
    mut take: impl FnMut(Log, T) -> Result<()>,
) -> Result<()> {
    let process = |path: &PathBuf| Log::open_each(path).into_iter().map(|log| (work(&log), log)).collect::<Vec<_>>();
    let process_round = |round: &[PathBuf]| -> Vec<_> {
        if let [only] = round { process(only) } else { round.par_iter().flat_map_iter(process).collect() }
    };
    let mut take_all = |done: Vec<(T, Log)>| done.into_iter().try_for_each(|(made, log)| take(log, made));
    let files = expand(paths)?;
    let mut rounds = files.chunks(LOGS_PER_ROUND);
    let mut done = rounds.next().map(process_round).unwrap_or_default();
    for round in rounds {
        let earlier = std::mem::take(&mut done);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| done = process_round(round));
            take_all(earlier)
        })?;
    }
    take_all(done)
}

fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(io::Error::other("no such file")),
        Ok(_) if path.is_dir() => Err(io::Error::other("it is a folder, not a log")),
        file => Ok(Box::new(file?)),
    }
}

/// Gives `take` the text, or each member of an archive but the object files that stand beside its logs.
fn each_log_text(
    input: impl Read + Send,
    max_bytes: u64,
    mut take: impl FnMut(&mut (dyn Read + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let mut outcome = Ok(());
    kb_unpack::each_text(input, max_bytes, |member, text| match text.and_then(|mut text| take(&mut text)) {
        Err(error) if member.is_none() || error.kind() != io::ErrorKind::Unsupported => {
            outcome = Err(error);
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    })?;
    outcome
}

fn refuse_binary(start: &[u8]) -> io::Result<()> {
    const REASON: &str = "it is a binary file (or UTF-16 with no byte order mark), not a log";
    if kb_unpack::is_binary(start) { Err(io::Error::new(io::ErrorKind::Unsupported, REASON)) } else { Ok(()) }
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
        for found in kb_unpack::files_below(path) {
            match found {
                Listed::File(file) => files.push(file),
                Listed::LinkLoop(warning) => terminal::warning(&warning),
            }
        }
        if files.len() == before {
            terminal::warning(&format!("{} holds no files", path.display()));
        }
    }
    Ok(files)
}
