//! Import, match, cluster and dupes on the starter set, cloned to two sizes a factor of ten apart:
//! `cargo bench -p kb-index`. Each clone renames clang's methods, so the vocabulary grows too.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use kb_crash::Crash;
use kb_index::{DupeFilter, Filter, IssueId, KnowledgeBase, Report, StarterSet, Writer};

const STARTER: &[u8] = include_bytes!("../data/starter.jsonl.zst");

fn main() -> Result<(), Box<dyn Error>> {
    let starter = String::from_utf8(zstd::decode_all(STARTER)?)?;
    for clones in [10, 100] {
        let mut reports: Vec<Report> = Vec::new();
        for clone in 0..clones {
            for line in starter.replace("::Sema::", &format!("::Sema::V{clone}")).lines() {
                let mut line: serde_json::Value = serde_json::from_str(line)?;
                line["report"]["body"] = line["runs"]
                    .as_array()
                    .and_then(|runs| runs.iter().map(|run| &run["log"]).find(|log| *log != ""))
                    .cloned()
                    .into();
                let mut report: Report = serde_json::from_value(line["report"].take())?;
                report.id = IssueId::tracker("llvm/llvm-project", reports.len() as u64).ok_or("a bad id")?;
                reports.push(report);
            }
        }
        let crashes: Vec<Crash> = reports
            .iter()
            .flat_map(|report| kb_crash::read(report.body.as_deref().unwrap_or_default()).crashes)
            .collect();
        println!("{} issues", reports.len());

        let folder = tempfile::tempdir()?;
        measure("import", reports.len(), || {
            let mut writer = Writer::open(folder.path(), "a benchmark", &|_| ())?;
            writer.save(reports, None).and_then(|()| writer.finish())
        })?;
        let knowledge = KnowledgeBase::open(folder.path(), StarterSet::LeftOut, &|| ())?;
        measure("match", 500, || {
            crashes[..500].iter().try_for_each(|crash| knowledge.answer(crash, &Filter::default(), 5).map(drop))
        })?;
        measure("cluster", crashes.len(), || kb_matcher::cluster(&crashes.iter().collect::<Vec<_>>()));
        measure("dupes", crashes.len(), || {
            knowledge.likely_duplicates(&DupeFilter { includes_closed: true, ..DupeFilter::default() })
        })?;
    }
    Ok(())
}

fn measure<T>(name: &str, items: usize, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = black_box(work());
    println!("  {name:8} {:8.0} µs each", start.elapsed().as_secs_f64() * 1e6 / items as f64);
    result
}
