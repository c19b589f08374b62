//! Bytes to text: any common compression, a byte order mark, UTF-16.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use niffler::send::compression::Format;

/// niffler tells formats by this many bytes, and refuses a shorter input.
const MAGIC_BYTES: u64 = 5;

/// Any input.
pub type Bytes<'a> = Box<dyn Read + Send + 'a>;

/// How far compressed data may expand. Clones draw on the same allowance.
#[derive(Clone)]
pub(crate) struct Allowance {
    used: Arc<AtomicU64>,
    max_bytes: u64,
}

/// Yields `input` as UTF-8, which may still be invalid. Reading fails once compressed input has
/// expanded past `max_gib` GiB.
pub fn open_text<'a>(input: impl Read + Send + 'a, max_gib: u64) -> io::Result<Bytes<'a>> {
    Ok(decoded(decompressed(Box::new(input), &Allowance::new(max_gib << 30))?))
}

/// Whether `start`, the first few kilobytes of some input, is no text. Logs hold the odd NUL.
pub fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(8192)];
    start.iter().filter(|&&byte| byte < 7 || (14..27).contains(&byte)).count() * 50 > start.len()
}

/// Reads every stream of a file that `cat` made of several.
pub(crate) fn decompressed<'a>(input: Bytes<'a>, allowance: &Allowance) -> io::Result<Bytes<'a>> {
    let (start, input) = peek(input, MAGIC_BYTES);
    if (start.len() as u64) < MAGIC_BYTES {
        return Ok(input);
    }
    let expanding: Bytes<'a> = match niffler::send::sniff(input).map_err(io::Error::other)? {
        (input, Format::No) => return Ok(input),
        // niffler's own decoder stops after the first stream.
        (input, Format::Lzma) => Box::new(liblzma::read::XzDecoder::new_multi_decoder(input)),
        (input, _) => niffler::send::get_reader(input).map_err(io::Error::other)?.0,
    };
    Ok(Box::new(allowance.limit(expanding)))
}

pub(crate) fn decoded(input: Bytes<'_>) -> Bytes<'_> {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
}

/// The first bytes of `input`, and all of it again. What was read before an error is still worth
/// having, so the error comes after it.
pub fn peek(mut input: Bytes<'_>, length: u64) -> (Vec<u8>, Bytes<'_>) {
    let mut start = Vec::new();
    let error = input.by_ref().take(length).read_to_end(&mut start).err();
    (start.clone(), Box::new(Cursor::new(start).chain(FailsOnce(error)).chain(input)))
}

impl Allowance {
    pub(crate) fn new(max_bytes: u64) -> Self {
        Self { used: Arc::default(), max_bytes }
    }

    pub(crate) fn limit<R: Read>(&self, reader: R) -> Expanding<R> {
        Expanding { reader, allowance: self.clone() }
    }

    /// Fails once the allowance is spent.
    pub(crate) fn spend(&self, bytes: u64) -> io::Result<()> {
        if self.used.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.max_bytes {
            return Ok(());
        }
        let limit = match self.max_bytes >> 30 {
            0 => format!("{} MiB", self.max_bytes >> 20),
            gib => format!("{gib} GiB"),
        };
        Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it expands past the limit of {limit}")))
    }
}

pub(crate) struct Expanding<R> {
    reader: R,
    allowance: Allowance,
}

impl<R: Read> Read for Expanding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => error,
            kind => io::Error::new(kind, format!("the compressed data is damaged or cut short ({error})")),
        })?;
        self.allowance.spend(length as u64).map(|()| length)
    }
}

struct FailsOnce(Option<io::Error>);

impl Read for FailsOnce {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
