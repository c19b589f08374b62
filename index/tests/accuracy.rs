//! Floors under the matcher's accuracy that need only the starter set. Raise them when a change does better.

use kb_index::{KnowledgeBase, StarterSet, Writer, accuracy};

const FLOORS: [(&str, f32); 6] = [
    ("project_top1", 0.80),
    ("project_top5", 0.91),
    ("project_known_precision", 0.92),
    ("project_known_recall", 0.51),
    ("cluster_precision", 0.81),
    ("cluster_f1", 0.81),
];
const CEILINGS: [(&str, f32); 2] = [("unseen_called_known", 0.07), ("project_hidden_called_known", 0.07)];

#[test]
fn one_releases_crash_finds_the_issue_that_shows_anothers() {
    let folder = tempfile::tempdir().unwrap();
    let logs = accuracy::from_starter_set(Writer::open(folder.path(), "a test", &|_| ()).unwrap()).unwrap();
    let store = KnowledgeBase::open(folder.path(), StarterSet::LeftOut, &|| ()).unwrap();
    let figures = kb_matcher::fit::score(&accuracy::cases(0, &store, &logs).unwrap());
    assert!(FLOORS.iter().all(|&(name, floor)| figures[name] >= floor), "{figures:#?}");
    assert!(CEILINGS.iter().all(|&(name, ceiling)| figures[name] <= ceiling), "{figures:#?}");
}
