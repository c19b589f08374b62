//! Mail in every form, and whatever else `kb import files` takes.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for report in kb_importers::read_reports(bytes).unwrap_or_default() {
        // The store reads ids back from text.
        assert_eq!(kb_index::IssueId::parse(report.id.as_str()), Some(report.id));
    }
});
