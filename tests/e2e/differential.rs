//! crdgate and a real API server judge the same generated writes. docs/testing.md lists the settings.

mod generator;
mod judges;
mod strings;
mod subject;

use std::path::Path;
use std::str::FromStr;

use rayon::prelude::*;
use serde_json::Value;

use self::generator::Generator;
use self::judges::{Judges, Score, Write};
use self::subject::Subject;
use crate::harness::{Cluster, builtin_crds, repository, yaml};

/// Updates start from stored objects: one for each so many creates.
const CREATES_FOR_EACH_STORED: usize = 5;

#[test]
fn generated_writes_get_the_verdicts_defaults_and_causes_of_the_api_server() {
    let seed = setting("DIFFERENTIAL_SEED", 1);
    let writes = setting("DIFFERENTIAL_WRITES", 600);
    let cluster = Cluster::start_with(&["--watch-cache=false".into()]);
    let mut subjects: Vec<_> = builtin_crds().into_iter().map(Subject::built_in).collect();
    subjects.extend(crds_in(&repository("tests/e2e/differential/crds")).map(Subject::given));
    subjects.iter().for_each(|subject| subject.install(&cluster).unwrap());
    if let Some(folder) = std::env::var_os("DIFFERENTIAL_CRDS") {
        for subject in crds_in(Path::new(&folder)).map(Subject::given) {
            match subject.install(&cluster) {
                Ok(()) => subjects.push(subject),
                Err(refusal) => println!("{}: left out, as the API server refuses it: {refusal:.200}", subject.name()),
            }
        }
    }

    let scores: Vec<Score> = subjects.par_iter().map(|subject| examine(&cluster, subject, seed, writes)).collect();
    let mismatches: usize = scores.iter().map(|score| score.mismatches).sum();
    let totals = [0, 1, 2].map(|sort| {
        let allowed: usize = scores.iter().map(|score| score.allowed[sort]).sum();
        (allowed, scores.iter().map(|score| score.denied[sort]).sum::<usize>())
    });
    println!("{} CRDs: creates, updates and status writes (allowed, denied): {totals:?}", subjects.len());
    assert_eq!(mismatches, 0, "crdgate and the API server disagree, with seed {seed}: see above");
    for (allowed, denied) in totals {
        assert!(allowed.min(denied) * 8 > allowed + denied, "too one-sided: {allowed} allowed, {denied} denied");
    }
}

fn examine(cluster: &Cluster, subject: &Subject, seed: u64, writes: usize) -> Score {
    let mut generator = Generator::new(subject.schema(), seed);
    let mut judges = Judges::new(cluster, subject);
    let objects = create(&mut judges, &mut generator, subject, writes / 2);
    let stored = subject.store_unchecked(cluster, objects.into_iter().step_by(CREATES_FOR_EACH_STORED));
    update(&mut judges, &mut generator, subject, &stored, writes / 2);
    println!("{}: {}", subject.name(), judges.score);
    judges.score
}

/// Tries objects that are a few edits away from a valid one, and gives them all.
fn create(judges: &mut Judges, generator: &mut Generator, subject: &Subject, count: usize) -> Vec<Value> {
    let (mut tried, mut valid) = (Vec::new(), Vec::<Value>::new());
    let mut least_wrong = (usize::MAX, generator.object());
    for _ in 0..count {
        let mut object = match (valid.is_empty(), generator.one_in(4)) {
            (true, true) => generator.object(),
            (true, false) => least_wrong.1.clone(),
            (false, true) => valid[0].clone(),
            (false, false) => generator.pick(&valid).clone(),
        };
        generator.edit(&mut object, |_| true);
        subject.name_object(&mut object, "new");
        match judges.compare(&Write { object: object.clone(), old: None, is_status: false }) {
            0 => valid.push(object.clone()),
            faults if faults <= least_wrong.0 => least_wrong = (faults, object.clone()),
            _ => {}
        }
        tried.push(object);
    }
    tried
}

/// Edits stored objects, of which many break the schema already.
fn update(judges: &mut Judges, generator: &mut Generator, subject: &Subject, stored: &[Value], count: usize) {
    for old in stored.iter().cycle().take(count) {
        let is_status = subject.has_status() && generator.one_in(4);
        let mut object = old.clone();
        let stays_in_its_part = !generator.one_in(8);
        generator.edit(&mut object, |top| !stays_in_its_part || (top == "status") == is_status);
        judges.compare(&Write { object, old: Some(old), is_status });
    }
}

fn setting<T: FromStr>(name: &str, default: T) -> T {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// One CRD from each file, in order of name.
fn crds_in(folder: &Path) -> impl Iterator<Item = Value> + use<> {
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|file| file.is_file()).map(|file| {
        let text = std::fs::read_to_string(&file).unwrap();
        if file.extension() == Some("json".as_ref()) { serde_json::from_str(&text).unwrap() } else { yaml(&text) }
    })
}
