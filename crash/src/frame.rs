//! Splits one line of a backtrace, in any tool's format, into its parts.
//!
//! Most lines of a corpus of crash reports are frames, so these are parsed by hand, not by regex.

use crate::symbol;

/// Stripped binaries resolve every address to the nearest export, so a huge offset means a false name.
const LARGEST_PLAUSIBLE_OFFSET: u64 = 1 << 18;

/// A frame as printed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct RawFrame<'a> {
    pub(crate) number: Option<u32>,
    pub(crate) address: Option<u64>,
    pub(crate) symbol: &'a str,
    pub(crate) module: &'a str,
    pub(crate) offset: Option<u64>,
    pub(crate) offset_in_symbol: Option<u64>,
    /// The source location, where there is one.
    pub(crate) location: &'a str,
}

impl RawFrame<'_> {
    pub(crate) fn has_false_name(&self) -> bool {
        self.offset_in_symbol.is_some_and(|offset| offset > LARGEST_PLAUSIBLE_OFFSET)
    }
}

pub(crate) fn are_too_far_apart(low: u64, high: u64) -> bool {
    high - low > LARGEST_PLAUSIBLE_OFFSET
}

pub(crate) fn parse(line: &str) -> Option<RawFrame<'_>> {
    let line = line.trim();
    hash_numbered(line)
        .or_else(|| columns(line))
        .or_else(|| glibc(line))
        .or_else(|| dbghelp(line))
        .or_else(|| unnumbered(line))
}

pub(crate) fn looks_like_frame(line: &str) -> bool {
    hash_marker(line).is_some() || parse(line).is_some()
}

/// Where a frame that starts at the margin starts in `line`.
pub(crate) fn margin(line: &str) -> Option<usize> {
    if let Some((at, _, _)) = hash_marker(line) {
        let before = line[..at].trim_end();
        return Some(before.strip_suffix("frame").map_or(at, |rest| rest.trim_end().trim_end_matches('*').len()));
    }
    column_start(line).map(|(start, _)| start)
}

/// Whether `next` is the rest of the wrapped frame `line`.
pub(crate) fn continues(line: &str, next: &str) -> bool {
    let count = |byte| memchr::memchr_iter(byte, line.as_bytes()).count();
    let awaits_name = !line.contains('(') && !line.contains(':') && !line.contains(" + ");
    ["at ", "from ", "(/", "(in "].iter().any(|start| next.starts_with(start))
        || count(b'(') > count(b')')
        || (count(b'<') > count(b'>') && !line.contains("operator<"))
        || (awaits_name
            && next.contains('(')
            && (next.contains("::") || !next.split('(').next().unwrap_or_default().contains(' '))
            && !next.contains(": "))
        || (next.contains("::") && next.contains('(') && !next.contains(": ") && line.ends_with(['>', '*', '&']))
}

/// `#12 0x5500001234ab`, anywhere in the line: its position, number and what follows the number.
fn hash_marker(line: &str) -> Option<(usize, u32, &str)> {
    memchr::memchr_iter(b'#', line.as_bytes()).take(8).find_map(|at| {
        let (number, rest) = leading_number(&line[at + 1..])?;
        let rest = rest.strip_prefix(':').unwrap_or(rest);
        let body = rest.trim_start();
        (body.len() < rest.len() && leading_address(body).is_some()).then_some((at, number, body))
    })
}

/// llvm-symbolizer, sanitizers, gdb, lldb and Android:
/// ` #3 0x5500001234ab llvm::f(int) /src/F.cpp:12:3`, `#0  f (x=1) at F.cpp:12`,
/// ``frame #4: 0x10c138007 clang`f() + 64``, `#01 pc 00012ab /lib/libLLVM.so (f()+12)`.
fn hash_numbered(line: &str) -> Option<RawFrame<'_>> {
    if let Some((_, number, body)) = hash_marker(line) {
        let (address, rest) = leading_address(body)?;
        let rest = rest.trim_start();
        let frame = describe(rest.strip_prefix("in ").unwrap_or(rest));
        return Some(RawFrame { number: Some(number), address: Some(address), ..frame });
    }
    let line = line.trim_start_matches(['*', ' ']);
    let (number, rest) = leading_number(line.strip_prefix("frame ").unwrap_or(line).strip_prefix('#')?)?;
    let rest = rest.strip_prefix(':').unwrap_or(rest).strip_prefix([' ', '\t'])?.trim_start();
    let number = Some(number);
    if let Some((offset, rest)) = rest.strip_prefix("pc ").and_then(|rest| rest.split_once(' ')) {
        let (module, name) = rest.trim_start().split_once(" (").unwrap_or((rest.trim_start(), ""));
        let symbol = if name.starts_with("BuildId") { "" } else { name };
        return Some(RawFrame { number, module, symbol, offset: hex(offset), ..RawFrame::default() });
    }
    if rest == "<signal handler called>" {
        return Some(RawFrame { number, symbol: rest, ..RawFrame::default() });
    }
    // Without an address it could be prose or the analyzer's `#0 Calling f()`.
    let rest = rest.split_once("  ").filter(|(place, _)| is_location(place)).map_or(rest, |(_, rest)| rest);
    let frame = describe(rest);
    let head = frame.symbol.split(['(', '<']).next().unwrap_or_default().trim_end();
    let is_code = if head.contains(' ') {
        head.contains("::") && head.split(' ').count() <= 3
    } else {
        frame.symbol.contains(['(', ':']) || head == "main" || !frame.location.is_empty()
    };
    (is_code && !rest.starts_with("Calling ") && !frame.symbol.contains("://")).then_some(RawFrame { number, ..frame })
}

/// Reads what follows a frame's address.
fn describe(text: &str) -> RawFrame<'_> {
    let mut frame = RawFrame::default();
    let mut rest = text;
    if rest.ends_with(')') {
        if let Some(at) = memchr::memrchr(b'(', rest.as_bytes()).filter(|&at| rest[at..].starts_with("(BuildId: ")) {
            rest = rest[..at].trim_end();
        }
        if let Some((before, module, offset)) = module_and_offset(rest) {
            (rest, frame.module, frame.offset) = (before, module, Some(offset));
        }
    }
    let head = rest.bytes().take_while(|byte| !b" (<`".contains(byte)).count();
    if head > 0 && rest[head..].starts_with('`') && !rest[..head].ends_with(':') {
        (frame.module, rest) = (&rest[..head], &rest[head + 1..]);
    }
    if frame.offset.is_none() {
        if let Some((before, last)) = rest.rsplit_once(' ') {
            if let Some(before) = before.strip_suffix(" from") {
                (rest, frame.module) = (before, last);
            } else if is_location(last) {
                // The path may hold spaces; the name then ends where the path's root starts.
                let starts_path =
                    |&at: &usize| at >= 2 && before.as_bytes()[at - 2] == b' ' && !before[at..].contains(['>', '\'']);
                let root = memchr::memrchr_iter(b':', before.as_bytes())
                    .find(|&at| before[at..].starts_with(":\\"))
                    .filter(starts_path)
                    .filter(|_| !last.contains(":\\"))
                    .map(|at| at - 2);
                (rest, frame.location) = (before[..root.unwrap_or(before.len())].trim_end_matches(" at"), last);
            }
        } else if is_location(rest) {
            (rest, frame.location) = ("", rest);
        }
    }
    (frame.symbol, frame.offset_in_symbol) = without_symbol_offset(rest);
    // A confused symbolizer echoes paths where names should be.
    let bytes = frame.symbol.as_bytes();
    if bytes.first() == Some(&b'/') || bytes.get(1..3) == Some(b":\\") {
        frame.symbol = "";
    }
    frame
}

/// `name (/bin/clang+++0x12ab)`
fn module_and_offset(text: &str) -> Option<(&str, &str, u64)> {
    let inner = text.strip_suffix(')')?;
    let plus = memchr::memrchr(b'+', inner.as_bytes())?;
    let offset = hex(inner[plus + 1..].trim_start().strip_prefix("0x")?)?;
    let mut depth = 0;
    for at in memchr::memrchr2_iter(b'(', b')', &inner.as_bytes()[..plus]) {
        depth += if inner.as_bytes()[at] == b')' { 1 } else { -1 };
        if depth < 0 {
            return Some((inner[..at].trim_end(), inner[at + 1..plus].trim_end(), offset));
        }
    }
    None
}

/// `f(int) + 66`, `f+0x1f`, `f() + 871 (F.cpp:12)`
fn without_symbol_offset(text: &str) -> (&str, Option<u64>) {
    let split = memchr::memrchr(b'+', text.as_bytes()).and_then(|plus| {
        let number = text[plus + 1..].split_whitespace().next()?;
        let offset = number.strip_prefix("0x").map_or_else(|| number.parse().ok(), hex)?;
        Some((text[..plus].trim_end(), Some(offset)))
    });
    split.unwrap_or((text, None))
}

/// `/src/F.cpp:12:3` or `F.cpp:12`
fn is_location(word: &str) -> bool {
    let path = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    word[path.len()..].starts_with(':')
        && word.ends_with(|c: char| c.is_ascii_digit())
        && !path.is_empty()
        && !path.ends_with(')')
}

/// Where `7  clang  0x00005500001234ab` starts, and where its address does.
fn column_start(line: &str) -> Option<(usize, usize)> {
    let bytes = line.as_bytes();
    let address = memchr::memchr_iter(b'x', bytes).take(24).find(|&x| {
        x >= 5
            && bytes[x - 1] == b'0'
            && bytes[x - 2].is_ascii_whitespace()
            && bytes[x + 1..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count() >= 8
    })? - 1;
    let (before, module) = line[..address].trim_end().rsplit_once([' ', '\t'])?;
    let before = before.trim_end();
    let start = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let is_apart = !before[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || "%$.#-_".contains(c));
    let is_module = module.starts_with(|c: char| c.is_ascii_alphabetic() || "?_/".contains(c))
        && !module.ends_with([':', ',', '=']);
    let after = line[address + 2..].trim_start_matches(|c: char| c.is_ascii_hexdigit());
    let ends_like_frame = after.trim().is_empty()
        || after.starts_with(' ') && (after.contains(" + ") || after.contains("::") || after.starts_with(" _Z"));
    ((1..=5).contains(&(before.len() - start)) && is_apart && is_module && ends_like_frame).then_some((start, address))
}

/// `dladdr` and macOS: `7  clang 0x00005500001234ab llvm::f(int) + 66`
fn columns(line: &str) -> Option<RawFrame<'_>> {
    let (start, at) = column_start(line)?;
    let (number, module) = leading_number(&line[start..at])?;
    let (address, rest) = leading_address(&line[at..])?;
    let (symbol, offset_in_symbol) = without_symbol_offset(rest.trim_start());
    let mut frame =
        RawFrame { number: Some(number), address: Some(address), module: module.trim(), ..RawFrame::default() };
    if symbol.starts_with("0x") {
        frame.offset = offset_in_symbol;
    } else {
        (frame.symbol, frame.offset_in_symbol) = (symbol, offset_in_symbol);
    }
    Some(frame)
}

/// `/lib/libLLVM.so(_ZN4llvm1fEi+0x1f)[0x7f00001234ab]` and `/bin/clang[0x4105b1]`
fn glibc(line: &str) -> Option<RawFrame<'_>> {
    let (rest, address) = line.strip_suffix(']')?.rsplit_once("[0x")?;
    let mut frame = RawFrame { address: Some(hex(address)?), ..RawFrame::default() };
    let rest = rest.trim_end();
    let (module, inner) = rest.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((rest, ""));
    frame.module = module.rsplit(' ').next().unwrap_or(module);
    match without_symbol_offset(inner) {
        ("", offset) => frame.offset = offset,
        (symbol, offset) => (frame.symbol, frame.offset_in_symbol) = (symbol, offset),
    }
    (frame.module.contains(['/', '.']) || rest.ends_with(')') || !rest.contains(' ')).then_some(frame)
}

/// `0x7FF600001234 (0x0 0x0 0x0 0x0), f() + 0x1A bytes(s), C:\F.cpp, line 12` and
/// `0x7FF600001234, C:\clang.exe(0x7FF600000000) + 0x1234 byte(s), f() + 0x1A byte(s)`
fn dbghelp(line: &str) -> Option<RawFrame<'_>> {
    let start = if line.starts_with("0x") {
        0
    } else if line.ends_with(')') {
        memchr::memmem::find(line.as_bytes(), b"0x0000")?
    } else {
        return None;
    };
    let (address, mut rest) = leading_address(&line[start..])?;
    let mut frame = RawFrame { address: Some(address), ..RawFrame::default() };
    if rest.starts_with(" (0x") {
        rest = symbol::after_group(&rest[1..]);
    } else if !rest.starts_with(", ") || !rest.contains(" byte") {
        return None;
    }
    for part in rest.split("(s)") {
        let (name, offset) = without_symbol_offset(part.trim_start_matches([',', ' ']));
        match name.rsplit_once("(0x") {
            Some((module, _)) => (frame.module, frame.offset) = (module, offset),
            None if name.ends_with("()") && frame.symbol.is_empty() => {
                (frame.symbol, frame.offset_in_symbol) = (name, offset)
            }
            None => {}
        }
    }
    Some(frame)
}

/// Formats with no number or with no address, each told by a mark of its own.
fn unnumbered(line: &str) -> Option<RawFrame<'_>> {
    let plain = RawFrame::default();
    // Abseil and glog: `@     0x7f9326f7592b  f()`. Valgrind: `==1==  by 0x6EF12B0: f() (in /bin/clang)`.
    let unmarked =
        line.strip_prefix("==").and_then(|rest| rest.split_once("==")).map_or(line, |(_, rest)| rest.trim_start());
    if let Some((address, rest)) =
        ["@ ", "at ", "by "].iter().find_map(|mark| leading_address(unmarked.strip_prefix(mark)?.trim_start()))
    {
        let rest = rest.trim_start_matches([':', ' ']).trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
        let (symbol, module) =
            rest.rsplit_once(" (in ").map_or((rest, ""), |(symbol, module)| (symbol, module.trim_end_matches(')')));
        return Some(RawFrame { address: Some(address), symbol, module, ..plain });
    }
    // Rust: `12:     0x7f00001234ab - llvm::f(int)`
    if let Some((number, rest)) = leading_number(line)
        && let Some((address, rest)) = rest.strip_prefix(':').and_then(|rest| leading_address(rest.trim_start()))
    {
        return Some(RawFrame {
            number: Some(number),
            address: Some(address),
            symbol: rest.strip_prefix(" - ")?,
            ..plain
        });
    }
    if let Some(rest) = line.strip_prefix("{{{bt:") {
        let (number, rest) = leading_number(rest)?;
        return Some(RawFrame {
            number: Some(number),
            address: leading_address(rest.strip_prefix(':')?).map(|(address, _)| address),
            ..plain
        });
    }
    // The JVM: `C  [libLLVM.so+0x4559f8d]  f()+0x3d`
    if let Some((place, rest)) = line.strip_prefix("C  [").and_then(|rest| rest.split_once(']')) {
        let ((module, offset), (symbol, offset_in_symbol)) =
            (without_symbol_offset(place), without_symbol_offset(rest.trim()));
        return Some(RawFrame { module, offset, symbol, offset_in_symbol, ..plain });
    }
    if line.starts_with("unknown function (ip: ") {
        return Some(plain);
    }
    if !line.ends_with(|c: char| c.is_ascii_hexdigit() || ")]+".contains(c)) {
        return None;
    }
    // Visual Studio and WinDbg: `clang.exe!f(int x) Line 143`, `07 opt!llvm::f+0x40`
    if let Some((before, rest)) = line.split_once('!') {
        let module = before.rsplit([' ', '\t']).next().unwrap_or(before);
        let is_module =
            !module.is_empty() && module.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte));
        let (symbol, offset_in_symbol) = without_symbol_offset(rest);
        let is_placed = module.ends_with(".exe")
            || module.ends_with(".dll")
            || (offset_in_symbol.is_some() && rest.contains("+0x"));
        if is_module && is_placed && !rest.starts_with(' ') {
            return Some(RawFrame {
                module,
                symbol: symbol.split(" Line ").next().unwrap_or(symbol),
                offset_in_symbol,
                ..plain
            });
        }
    }
    // Julia: `f at /lib/libLLVM.so (unknown line)`, `f at /src/F.cpp:260 [inlined]`
    let (symbol, rest) = line.split_once(' ')?;
    let place = rest.strip_prefix("at ")?.trim_end_matches(" [inlined]");
    match place.strip_suffix(" (unknown line)") {
        Some(module) => Some(RawFrame { symbol, module, ..plain }),
        None => (place.starts_with(['/', '.']) && is_location(place) && !place.contains(' ')).then_some(RawFrame {
            symbol,
            location: place,
            ..plain
        }),
    }
}

pub(crate) fn leading_number(text: &str) -> Option<(u32, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    Some((text[..digits].parse().ok()?, &text[digits..]))
}

fn leading_address(text: &str) -> Option<(u64, &str)> {
    let rest = text.strip_prefix("0x")?;
    let digits = rest.bytes().map_while(|byte| char::from(byte).to_digit(16));
    let (address, length) =
        digits.fold((0, 0), |(address, length), digit| (address << 4 | u64::from(digit), length + 1));
    (4..=16).contains(&length).then(|| (address, &rest[length..]))
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}
