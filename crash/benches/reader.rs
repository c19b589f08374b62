//! The reader's throughput on typical and on hostile input: `cargo bench -p kb-crash`.

use std::hint::black_box;
use std::time::Instant;

const CRASH: &str = include_str!("../tests/forms/lld-thinlto-thread.log");
const PREFIXED: &str = include_str!("../tests/forms/github-actions-timestamps.log");
const BUILD: &str = "[812/4096] Building CXX object lib/CMakeFiles/demo.dir/widget.cpp.o\n\
    widget.cpp:12:3: warning: unused variable 'width' [-Wunused-variable]\n";

fn main() {
    measure("build output with one crash", &[&BUILD.repeat(500_000), CRASH, &BUILD.repeat(500_000)].concat());
    measure("crashes", &CRASH.repeat(5000));
    measure("crashes behind a prefix", &PREFIXED.repeat(5000));
    measure("one 50 MB line", &"llvm::Widget<int> ".repeat(50_000_000 / 18));
}

fn measure(name: &str, text: &str) {
    let seconds = |_| {
        let start = Instant::now();
        black_box(kb_crash::read(black_box(text)));
        start.elapsed().as_secs_f64()
    };
    let best = (0..5).map(seconds).fold(f64::MAX, f64::min);
    println!("{name:30} {:8.0} MB/s", text.len() as f64 / 1e6 / best);
}
