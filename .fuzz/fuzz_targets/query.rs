//! The search language, run against the starter set.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use kb_index::KnowledgeBase;

static STARTER: LazyLock<KnowledgeBase> =
    LazyLock::new(|| KnowledgeBase::open(Path::new("no-store-here"), kb_index::StarterSet::Used, &|| ()).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match STARTER.search(&String::from_utf8_lossy(bytes), 0, 1) {
        Ok(page) => {
            for hit in page.hits {
                assert_eq!(hit.snippet.pieces().iter().map(|(text, _)| *text).collect::<String>(), hit.snippet.text);
            }
        }
        Err(error) => assert!(matches!(error, kb_index::Error::Query(_)), "{error}"),
    }
});
