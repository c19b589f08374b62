//! The log reader, and everything that is derived from a crash.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut scanner = kb_crash::Scanner::default();
    scanner.push(bytes);
    let crashes = scanner.finish().crashes;
    for (crash, other) in crashes.iter().zip(crashes.iter().rev()).take(3) {
        assert_eq!(crash.signature().len(), 16);
        assert!(!crash.headline().is_empty());
        assert!(crash.public_words(|_| true).functions.len() <= crash.frames.len() + 1);
        assert_eq!(kb_matcher::compare(crash, other).sameness, kb_matcher::compare(other, crash).sameness);
        _ = crash.shareable(kb_crash::Names::Dropped).to_log(kb_crash::LogSize::Whole);
    }
});
