use AuditOutcome::{Verified, Violated};

use super::*;

fn subject(neighbour: bool) -> Subject {
    Subject { neighbour, prefix: if neighbour { "2001:db8::/32" } else { "203.0.113.0/24" }.parse().expect("a prefix") }
}

/// Each report takes a tenth of a megabyte.
fn keep(store: &mut Store, neighbour: bool, end_ms: u64, outcome: AuditOutcome) -> Option<String> {
    let last = Some(proto::AuditVerdict { outcome: outcome.into(), end_ms, ..Default::default() });
    let summary = Some(proto::AuditSummary { last, ..Default::default() });
    store.keep(subject(neighbour), proto::Audit { summary, ..Default::default() }, &[0; 100_000])
}

fn times(store: &mut Store) -> Vec<Vec<u64>> {
    store.list().values().map(|audit| audit.kept.iter().map(|verdict| verdict.end_ms).collect()).collect()
}

#[test]
fn violations_stay_and_other_reports_make_way_until_there_is_no_room() {
    let folder = tempfile::tempdir().expect("a folder");
    let mut store = Store::open(folder.path().into(), Retention { reports: 3, megabytes: 1 });
    let violation = keep(&mut store, false, 0, Violated).expect("there is room");
    (1..20).for_each(|time| _ = keep(&mut store, time % 2 == 0, time, Verified));
    assert_eq!(times(&mut store), [vec![0, 15, 17, 19], vec![14, 16, 18]]);
    assert_eq!(store.find("203.0.113.0/24"), store.find(&violation));

    (20..25).for_each(|time| _ = keep(&mut store, true, time, Violated));
    assert_eq!(times(&mut store), [vec![0, 15, 17, 19], vec![18, 20, 21, 22, 23, 24]]);
    let kept = (25..40).filter_map(|time| keep(&mut store, true, time, Violated)).count();
    assert_eq!((kept, fs::read_dir(folder.path()).expect("a folder").count()), (4, 10));
    assert!(store.error.as_ref().is_some_and(|error| error.contains("move them away")));

    fs::remove_file(store.find(&violation).expect("it is kept")).expect("it is there");
    assert!(keep(&mut store, false, 40, Verified).is_some() && store.error.is_none());
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_the_report() {
    let folder = tempfile::tempdir().expect("a folder");
    let obstacle = folder.path().join("reports");
    fs::write(&obstacle, "").expect("a file");
    let mut store = Store::open(obstacle.clone(), Retention::default());
    assert_eq!(keep(&mut store, false, 1, Violated), None);
    assert!(store.error.as_ref().is_some_and(|error| error.contains("cannot make")));
    fs::remove_file(obstacle).expect("it is there");
    assert!(keep(&mut store, false, 2, Violated).is_some());
}

#[test]
fn a_file_that_is_no_report_is_left_alone_and_no_name_leads_out_of_the_folder() {
    let folder = tempfile::tempdir().expect("a folder");
    fs::write(folder.path().join("notes.audit"), "ixward kept audit 2\n").expect("a file");
    let mut store = Store::open(folder.path().into(), Retention::default());
    assert_eq!((store.find("notes"), store.find("../notes"), store.bytes()), (None, None, 0));
    assert!(folder.path().join("notes.audit").exists());
}
