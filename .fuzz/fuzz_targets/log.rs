//! The log reader, and everything that is derived from a crash.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut scanner = kb_crash::Scanner::default();
    scanner.push(bytes);
    let crashes = scanner.finish().crashes;
    for (crash, other) in crashes.iter().zip(crashes.iter().rev()).take(3) {
        assert_eq!(crash.signature().len(), 16);
        assert!(!crash.headline().is_empty());
        assert!(crash.public_words().functions.len() <= crash.frames.len() + 1);
        assert_eq!(kb_index::compare(crash, other).is_same, kb_index::compare(other, crash).is_same);
    }
});
