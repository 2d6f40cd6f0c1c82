//! Keeps what the merge base of `--since` already has from failing a change.
//!
//! Policies and CRDs judge an update only on what it makes worse. Decoding, Kubernetes' own validation and admission
//! policies have no such ratchet, so an object that the change edits must pass them whole.

use crdgate_core::catalogue::Summary;
use crdgate_core::finding::{Action, Finding, Findings, RuleId};
use crdgate_core::schema::Gvk;

use super::context::Declaration;
use super::inventory::Inventory;
use super::plan::Plan;
use super::source::Changed;

pub struct Baseline {
    /// The kinds whose CRD or XRD the change adds or edits. That can break an object which it leaves alone.
    redefined: Vec<Summary>,
}

impl Baseline {
    pub fn of(new: &Inventory, old: &Inventory, plan: &Plan) -> Result<Baseline, Changed> {
        let mut redefined = Vec::new();
        for (number, entry) in new.objects() {
            let summaries = match entry.declaration.as_deref() {
                Some(Declaration::Crd(summary, _)) => std::slice::from_ref(summary),
                Some(Declaration::Xrd(summaries)) => summaries,
                _ => continue,
            };
            let twin = plan.writes[number].twin.map(|twin| old.entries[twin].bookmark.fetch()).transpose()?;
            if twin != Some(entry.bookmark.fetch()?) {
                redefined.extend_from_slice(summaries);
            }
        }
        Ok(Baseline { redefined })
    }

    /// The findings of an object that the change leaves as it was, with the API server's denials as warnings.
    pub fn excuse(&self, kind: &Gvk, findings: Findings) -> Findings {
        if !findings.denies() || self.redefined.iter().any(|it| it.group == kind.group && it.kind == kind.kind) {
            return findings;
        }
        let mut excused = Findings::default();
        for finding in findings.iter().cloned() {
            let is_api_servers = finding.rule == RuleId::Schema || finding.rule.is_admission_policy();
            excused.push(if is_api_servers { Finding { action: Action::Warn, ..finding } } else { finding });
        }
        excused
    }
}
