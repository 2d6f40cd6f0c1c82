//! Runs the cases of `PolicyTest` documents against the loaded policies.

mod case;
mod find;
mod read;
mod run;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};
use crdgate_core::engine::Engine;
use crdgate_core::policy::{self, Policy};
use crdgate_core::text::{counted, printable};
use jiff::Timestamp;

use crate::check::near_miss;
use crate::load::{Config, Sources};
use crate::report;
use case::Case;
use run::Trial;

const KIND: &str = "PolicyTest";

pub struct Suite {
    engine: Engine,
    /// Those whose rules the cases should all make fire.
    under_test: Vec<Arc<Policy>>,
    /// Each with its `file:line`.
    cases: Vec<(String, Case)>,
}

impl Suite {
    /// Policies and CRDs among the paths are loaded beside the sources.
    pub fn load(paths: &[PathBuf], sources: &Sources, now: Timestamp) -> anyhow::Result<Suite> {
        let mut sources = sources.clone();
        let documents = find::tests(paths, &mut sources)?;
        let Config { schemas, policies, warnings } = sources.load()?;
        let engine = Engine::new(schemas, policies);
        warnings.iter().chain(&engine.expired_overrides(now)).for_each(|warning| report::warn(warning));

        let (mut cases, mut problems) = (Vec::new(), Vec::new());
        for test in &documents {
            match read::cases(&test.document.value, &engine, now) {
                Ok(read) => cases.extend(read.into_iter().map(|case| (test.line_of(&case.at), case))),
                Err(mistakes) => problems.extend(mistakes.iter().map(|mistake| test.located(mistake))),
            }
        }
        if !problems.is_empty() {
            bail!(problems.join("\n"));
        }
        let (group, version) = (policy::GROUP, policy::VERSION);
        ensure!(
            !cases.is_empty(),
            "no test case was found: cases are in a document with `apiVersion: {group}/{version}` and `kind: {KIND}`"
        );

        warn_of_mistyped_kinds(&cases, &engine);

        let built_in = Sources { no_guardrails: sources.no_guardrails, ..Sources::default() }.load()?.policies;
        let is_own = |policy: &Arc<Policy>| built_in.iter().all(|other| other.name != policy.name);
        let is_named = |policy: &Arc<Policy>| {
            policy.headings().any(|heading| cases.iter().any(|(_, case)| case.expect.names(&heading.id)))
        };
        // Whoever tests an override of one built-in rule has not taken on all the others.
        let has_own = engine.policies().iter().any(is_own);
        let under_test =
            engine.policies().iter().filter(|policy| if has_own { is_own(policy) } else { is_named(policy) });
        Ok(Suite { under_test: under_test.cloned().collect(), engine, cases })
    }

    pub fn run(&self) -> Results<'_> {
        let trials: Vec<_> =
            self.cases.iter().map(|(place, case)| (place.as_str(), case, Trial::of(case, &self.engine))).collect();
        let fired: BTreeSet<_> = trials.iter().flat_map(|(.., trial)| trial.fired()).collect();
        let ids = self.under_test.iter().flat_map(|policy| policy.headings()).map(|heading| &*heading.id);
        let unfired = ids.filter(|id| !fired.contains(id)).collect();
        Results { trials, unfired }
    }
}

/// A case on a kind that nothing judges would pass whatever the policy says.
fn warn_of_mistyped_kinds(cases: &[(String, Case)], engine: &Engine) {
    let mut seen = foldhash::HashSet::default();
    for (place, Case { review, .. }) in cases.iter().filter(|(_, case)| seen.insert(&case.review.kind)) {
        if let Some((_, advice)) = near_miss::of(&review.kind, engine) {
            report::warn(&format!("{place}: {}", near_miss::no_schema(&review.kind, &advice)));
        }
    }
}

pub struct Results<'s> {
    trials: Vec<(&'s str, &'s Case, Trial)>,
    /// The rules and defaults under test that no case made fire.
    unfired: Vec<&'s str>,
}

impl Results<'_> {
    pub fn failures(&self) -> usize {
        self.trials.iter().filter(|(.., trial)| !trial.differences.is_empty()).count()
    }

    /// `verbose` adds the cases that passed, with their findings.
    pub fn write(&self, out: &mut impl Write, verbose: bool) -> io::Result<()> {
        for (place, case, trial) in &self.trials {
            let name = printable(&case.name);
            if !trial.differences.is_empty() {
                writeln!(out, "FAIL {place}: {name}")?;
                trial.differences.iter().try_for_each(|difference| writeln!(out, "  {}", printable(difference)))?;
            } else if verbose {
                writeln!(out, "ok   {place}: {name}")?;
                trial
                    .findings
                    .iter()
                    .try_for_each(|finding| writeln!(out, "  {}: {finding}", finding.action.as_str()))?;
            }
        }
        if !self.unfired.is_empty() {
            writeln!(out, "No case made these fire:")?;
            self.unfired.iter().try_for_each(|id| writeln!(out, "  {id}"))?;
        }
        let (total, failed) = (self.trials.len(), self.failures());
        writeln!(out, "{}: {} passed, {failed} failed", counted(total, "case"), total - failed)
    }
}
