//! Bytes to text: any common compression, a byte order mark, UTF-16.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// niffler tells formats by this many bytes, and refuses a shorter input.
const MAGIC_BYTES: u64 = 5;

/// Yields `input` as UTF-8, which may still be invalid. Reading fails once compressed input has
/// expanded past `most_gib` GiB.
pub fn open_text<'a>(mut input: impl Read + Send + 'a, most_gib: u64) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut start = Vec::new();
    let length = input.by_ref().take(MAGIC_BYTES).read_to_end(&mut start)?;
    let mut bytes: Box<dyn Read + Send> = Box::new(Cursor::new(start).chain(input));
    if length as u64 == MAGIC_BYTES {
        let (reader, format) = niffler::send::get_reader(bytes).map_err(io::Error::other)?;
        bytes = if format == niffler::send::compression::Format::No {
            reader
        } else {
            Box::new(Expanded { reader, bytes: 0, most_gib })
        };
    }
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

/// Whether `start`, the first few kilobytes of some input, is no text. Logs hold the odd NUL.
pub fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(8192)];
    start.iter().filter(|&&byte| byte < 7 || (14..27).contains(&byte)).count() * 50 > start.len()
}

struct Expanded<R> {
    reader: R,
    bytes: u64,
    most_gib: u64,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error: io::Error| {
            io::Error::new(error.kind(), format!("the compressed data is damaged or cut short ({error})"))
        };
        let length = self.reader.read(buffer).map_err(damaged)?;
        self.bytes += length as u64;
        if self.bytes > self.most_gib << 30 {
            return Err(io::Error::other(format!("it expands past the limit of {} GiB", self.most_gib)));
        }
        Ok(length)
    }
}
