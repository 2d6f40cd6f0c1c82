//! Works out under which keys an object is a peer, and looks an object's peers up.

use std::ops::ControlFlow;

use crdgate_cel::{REVIEW_BUDGET, Val};
use foldhash::HashMap;

use super::index::PeerKey;
use super::places::{Past, Place};
use super::scope::{EvalFailure, Facts, Scope, Store};
use super::{Context, ObjectId, Peers, RuleSet};
use crate::json::Value;

impl RuleSet {
    /// Records a stored object in the context's index. A key or value that fails to evaluate leaves it out.
    pub fn index(&self, context: Context, object: &Value) {
        let (store, mut entries) = (Store::default(), HashMap::default());
        let facts = Facts::new(context, object, &store, REVIEW_BUDGET);
        let is_terminating = !object["metadata"]["deletionTimestamp"].is_null();
        for (policy, rule, peers) in self.peer_rules().filter(|_| !is_terminating) {
            let scope = Scope::new(&facts, policy);
            for field in rule.heading.fields.iter().filter(|field| field.is_for(facts.request.kind)) {
                let _ = facts.root.walk(field.selector.segments(), Past::Ignored, &mut |place| {
                    if place.value.is_some()
                        && let Ok(Some(key)) = peers.key(&scope, place)
                        && !entries.contains_key(&key)
                        && let Ok(value) =
                            peers.value.as_ref().map_or(Ok(Value::Null), |value| scope.json(value, place))
                    {
                        entries.insert(key, value);
                    }
                    ControlFlow::Continue(())
                });
            }
        }
        context.index.replace(ObjectId::of(object), entries);
    }
}

impl Peers {
    fn key<'a>(&'a self, scope: &Scope<'_, 'a>, place: &Place<'a, '_>) -> Result<Option<PeerKey>, EvalFailure<'a>> {
        let key = scope.json(&self.key, place)?;
        Ok((!key.is_null()).then_some((self.fingerprint, key)))
    }
}

/// Finds the peers at each place of one rule. Places in a row often have the same key, and then share a list.
#[derive(Default)]
pub struct PeerFinder<'a>(Option<(PeerKey, Val<'a>)>);

impl<'a> PeerFinder<'a> {
    pub fn find(
        &mut self,
        peers: &'a Peers,
        scope: &Scope<'_, 'a>,
        place: &Place<'a, '_>,
    ) -> Result<Val<'a>, EvalFailure<'a>> {
        if let Some((_, list)) = self.0.as_ref().filter(|_| !peers.key.varies_by_place) {
            return Ok(*list);
        }
        let Some(key) = peers.key(scope, place)? else { return Ok(Val::list(&[])) };
        if let Some((_, list)) = self.0.as_ref().filter(|(last, _)| *last == key) {
            return Ok(*list);
        }
        let list = scope.facts.hold_peers(scope.facts.index.peers(&key, scope.facts.object))?;
        self.0 = Some((key, list));
        Ok(list)
    }
}
