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
    let of_fold = |fold| {
        let folder = tempfile::tempdir().unwrap();
        let logs = accuracy::from_starter_set(Writer::open(folder.path(), "a test", &|_| ()).unwrap(), fold).unwrap();
        let store = KnowledgeBase::open(folder.path(), StarterSet::LeftOut, &|| ()).unwrap();
        kb_matcher::fit::score(&accuracy::cases(0, &store, &logs).unwrap())
    };
    // One fold's figures move by 0.02 when a single issue joins the set.
    let folds = Vec::from_iter((0..accuracy::FOLDS).map(of_fold));
    let mean = |name| folds.iter().map(|figures| figures[name]).sum::<f32>() / folds.len() as f32;
    let means = Vec::from_iter(FLOORS.iter().chain(&CEILINGS).map(|&(name, _)| (name, mean(name))));
    assert!(FLOORS.iter().all(|&(name, floor)| mean(name) >= floor), "{means:#?}");
    assert!(CEILINGS.iter().all(|&(name, ceiling)| mean(name) <= ceiling), "{means:#?}");
}
