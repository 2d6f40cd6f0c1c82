//! The schemas of the cluster's CRDs, for the targeted kinds only.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crdgate_core::schema::{self, Kind, Origin, Schemas};
use futures_util::{StreamExt, stream};
use kube::Client;

use super::api::{Failure, Object, Resource, call};
use super::discovery::Revision;

/// How many CRDs are in memory at once, before they are compiled and dropped.
const CONCURRENT_FETCHES: usize = 4;

/// A wildcard can target a thousand CRDs, and a policy should not wait for them all.
const ROUND: Duration = Duration::from_millis(750);

#[derive(Default)]
pub struct LiveSchemas(BTreeMap<String, Fetched>);

struct Fetched {
    /// What the watch said when this was fetched.
    revision: Option<Revision>,
    /// None for a resource that has no CRD.
    kinds: Option<Vec<Arc<Kind>>>,
}

#[derive(Default)]
pub struct Refresh {
    pub changed: bool,
    /// Whether some are yet to be fetched.
    pub unfinished: bool,
    pub failure: Option<String>,
    /// About CRDs that do not compile.
    pub warnings: Vec<String>,
}

impl LiveSchemas {
    /// Drops what is not wanted, and for a short while fetches what is new or has changed.
    pub async fn refresh(
        &mut self,
        client: &Client,
        wanted: &BTreeSet<String>,
        revision_of: impl Fn(&str) -> Option<Revision>,
    ) -> Refresh {
        let (began, before) = (Instant::now(), self.0.len());
        self.0.retain(|name, _| wanted.contains(name));
        let mut refresh = Refresh { changed: self.0.len() != before, ..Refresh::default() };
        let outdated: Vec<_> = (wanted.iter().map(|name| (name.clone(), revision_of(name))))
            .filter(|(name, revision)| self.0.get(name).is_none_or(|fetched| fetched.revision != *revision))
            .collect();
        let (total, mut answered) = (outdated.len(), 0);
        let mut answers = stream::iter(outdated)
            .map(|(name, revision)| async move { (fetch(client, &name).await, name, revision) })
            .buffer_unordered(CONCURRENT_FETCHES);
        while let Some((answer, name, revision)) = answers.next().await {
            match answer {
                Ok(crd) => {
                    let kinds = crd.map(|crd| {
                        schema::compile_crd(&crd.value, Origin::Cluster).unwrap_or_else(|mistakes| {
                            refresh.warnings.push(format!(
                                "the schema of CRD {name} cannot be used: {}",
                                super::in_one_line(&mistakes)
                            ));
                            Vec::new()
                        })
                    });
                    self.0.insert(name, Fetched { revision, kinds });
                    refresh.changed = true;
                }
                Err(failure) => refresh.failure = Some(format!("cannot read CRD {name}: {failure}")),
            }
            answered += 1;
            if answered >= 2 * CONCURRENT_FETCHES && began.elapsed() > ROUND {
                break;
            }
        }
        Refresh { unfinished: answered < total || refresh.failure.is_some(), ..refresh }
    }

    /// Whether the resource has a CRD, as far as is known.
    pub fn is_custom(&self, resource: &Resource) -> bool {
        self.0.get(&resource.name()).map_or(resource.may_be_custom(), |fetched| fetched.kinds.is_some())
    }

    pub fn over(&self, given: &Schemas) -> Schemas {
        let mut schemas = given.clone();
        for kind in self.0.values().flat_map(|fetched| fetched.kinds.iter().flatten()) {
            schemas.insert(kind.clone());
        }
        schemas
    }
}

async fn fetch(client: &Client, name: &str) -> Result<Option<Object>, Failure> {
    call(Resource::crds().api(client, None).get_opt(name)).await
}
