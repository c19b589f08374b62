//! Any order of arrival gives the same store. Seeded, so that every run tries the same cases.

use std::path::Path;

use jiff::Timestamp;
use kb_index::{
    Export, Issue, IssueId, KnowledgeBase, Origin, Provenance, Report, Resolution, Scope, StarterSet, State, Writer,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const IDS: [&str; 5] = [
    "llvm/llvm-project#1",
    "llvm/llvm-project#2",
    "llvm-bugzilla#5",
    "git.example.com/llvm/llvm-project#1",
    "LLVM/LLVM-Project#1",
];
const BODIES: [&str; 3] = ["a body", "another", "| Bugzilla Link | [5](https://llvm.org/bz5) |"];

/// Few values, so that reports often contradict each other and share a date.
fn any_report(is_dated: impl Strategy<Value = bool>) -> impl Strategy<Value = Report> {
    let text = |values: &'static [&'static str]| prop::option::of(select(values).prop_map(str::to_owned));
    let source = select(
        &[
            (Origin::Json, ""),
            (Origin::Json, ""),
            (Origin::Json, "comment 1"),
            (Origin::Mail, "a"),
            (Origin::Mail, "b"),
            (Origin::Github, ""),
        ][..],
    );
    let status = (
        select(&[State::Open, State::Closed, State::Unknown][..]),
        prop::option::of(select(&[Resolution::Completed, Resolution::NotPlanned][..])),
    );
    let texts = (text(&["a title", "another"]), text(&BODIES), text(&["me too", "Duplicate of #2"]), text(&["a fix"]));
    (select(&IDS[..]), source, is_dated, 1..4_i64, texts, status).prop_map(
        |(id, (origin, part), is_dated, day, texts, status)| {
            let mut report = Report::new(IssueId::parse(id).unwrap(), origin);
            report.part = part.to_owned();
            report.updated_at = Timestamp::from_second(day * 86_400).ok().filter(|_| is_dated);
            (report.title, report.body, report.comments, report.status.fix) =
                (texts.0, texts.1, texts.2.map(|text| vec![text]), texts.3);
            (report.status.state, report.status.resolution) = status;
            report
        },
    )
}

/// What arrival alone must decide between cannot be shuffled: two versions of a report that have no
/// date, or that the tracker gave with the same one.
fn without_rivals(reports: Vec<Report>) -> Vec<Report> {
    let mut kept: Vec<Report> = Vec::new();
    for report in reports {
        let goes_by_arrival = report.updated_at.is_none() || report.origin == Origin::Github;
        let is_rival = |other: &Report| {
            other.updated_at == report.updated_at
                && (other.updated_at.is_none() || (other.origin, &other.id) == (report.origin, &report.id))
        };
        if !goes_by_arrival || !kept.iter().any(is_rival) {
            kept.push(report);
        }
    }
    kept
}

fn change(folder: &Path, work: impl FnOnce(&mut Writer)) {
    let mut writer = Writer::open(folder, "a test", &|_| ()).unwrap();
    work(&mut writer);
    writer.finish().unwrap();
}

fn export(folder: &Path) -> String {
    let mut bytes = Vec::new();
    KnowledgeBase::export(folder, &Scope::Everything, &mut bytes, Path::new("memory"), &|_| ()).unwrap();
    let text = String::from_utf8(zstd::decode_all(&bytes[..]).unwrap()).unwrap();
    text.split_inclusive('\n').filter(|line| !line.starts_with("{\"maker\"")).collect()
}

/// What the store and its index say of each id.
fn issues(folder: &Path) -> (u64, Vec<Option<Issue>>) {
    let knowledge = KnowledgeBase::open(folder, StarterSet::LeftOut, &|| ()).unwrap();
    (knowledge.issue_count(), IDS.iter().map(|id| knowledge.issue(&IssueId::parse(id).unwrap()).unwrap()).collect())
}

fn in_two_orders<T: Clone + std::fmt::Debug>(
    items: impl Strategy<Value = Vec<T>>,
) -> impl Strategy<Value = [Vec<T>; 2]> {
    items.prop_flat_map(|items| [Just(items.clone()).prop_shuffle(), Just(items).prop_shuffle()])
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn imports_in_any_order_give_the_same_issues(orders in in_two_orders(prop::collection::vec(any_report(prop::bool::weighted(0.85)), 1..14).prop_map(without_rivals))) {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [one_by_one, together] = orders;
        let is_all_dated = together.iter().all(|report| report.updated_at.is_some());
        change(folders[0].path(), |writer| one_by_one.into_iter().for_each(|report| writer.save(vec![report], None).unwrap()));
        change(folders[1].path(), |writer| writer.save([together.clone(), together].concat(), None).unwrap());
        prop_assert_eq!(issues(folders[0].path()), issues(folders[1].path()));
        prop_assert!(!is_all_dated || export(folders[0].path()) == export(folders[1].path()));
    }

    #[test]
    fn exports_in_any_order_give_the_last_store(steps in prop::collection::vec(prop::collection::vec(any_report(any::<bool>()), 1..5), 3), order in Just(vec![0, 1, 2]).prop_shuffle()) {
        let [original, copy] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let exports: Vec<String> = steps.into_iter().map(|reports| {
            change(original.path(), |writer| writer.save(reports, None).unwrap());
            export(original.path())
        }).collect();
        let backup = Provenance { name: "backup".into(), location: "/backup".into(), is_subscribed: false, is_users: true };
        change(copy.path(), |writer| order.iter().for_each(|&step: &usize| writer.load(Export::read(exports[step].as_bytes()).unwrap(), &backup).unwrap()));
        prop_assert_eq!(&export(copy.path()), &exports[2]);
        prop_assert_eq!(issues(copy.path()), issues(original.path()));
    }
}
