//! Finding reproducers in a report, and the allow-list that their commands pass through.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for reproducer in kb_runner::Reproducer::all_in_text(&String::from_utf8_lossy(bytes)) {
        let command = reproducer.command();
        assert!(command[1].starts_with("repro.") && command.windows(2).any(|pair| pair == ["-o", "/dev/null"]));
        for word in command.iter().filter(|word| *word != "/dev/null") {
            assert!(word.is_ascii() && !word.contains(['/', '\\', '@', '~', '$', '\0', '\n']), "{word}");
            assert!(
                !word.contains("..") && !word.contains("plugin") && word.trim_start_matches('-') != "load",
                "{word}"
            );
        }
    }
});
