//! Judges the objects that the cluster already holds.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, bail};
use crdgate_core::catalogue::Resource;
use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::{Engine, Index, Review};
use crdgate_core::json::Value;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use kube::Client;

use super::api::{self, Failure, Readable};
use super::view::{ClusterAssembly, View};
use super::{discovery, index};
use crate::report::{Outcome, Subject};

/// A kind that cannot be listed is an outcome of its own, and the others are still judged.
pub async fn audit(given: Arc<Engine>, warnings: &mut Vec<Diagnostic>) -> anyhow::Result<Vec<Outcome>> {
    let (client, address) = api::connect().await?;
    let found = discovery::discover(&client).await.with_context(|| format!("cannot reach the cluster at {address}"))?;
    for api in &found.stale {
        warnings.push(Diagnostic::warning(Code::Skipped, format!("the API {api} is down, so its kinds are left out")));
    }
    let mut view = View::new(given);
    view.served = found.kinds.into();
    let engine = engine_of(&client, &mut view, warnings).await?;

    let index = Index::default();
    if engine.policies().iter().any(|policy| policy.uses_namespaces()) {
        let listing = each_object(&client, &api::namespaces(), |namespace| index.put_namespace(&namespace)).await;
        listing.context("cannot list namespaces, which a policy reads")?;
    }
    let mut unlisted = BTreeMap::new();
    for resource in &index::with_peers(&engine) {
        if let Err(failure) = each_object(&client, resource, |object| index.put(&engine, &object)).await {
            unlisted.insert(resource.name(), failure);
        }
    }

    // A kind with only its CRD's own schema is left out, and so is a version that no policy targets.
    let targeted = engine.resources_to_read(|coverage| !coverage.validate.is_empty());
    let (mut outcomes, now) = (Vec::new(), Timestamp::now());
    for resource in &targeted {
        let judging = each_object(&client, resource, |object| {
            let subject = Subject::of(&object);
            outcomes.push(Outcome::judged(subject, &engine.audit(&mut Review::of(Some(object), None, now), &index)));
        });
        if let Err(failure) = judging.await {
            unlisted.insert(resource.name(), failure);
        }
    }
    outcomes.extend(unlisted.iter().map(|(name, failure)| Outcome::error(&format!("cannot list {name}: {failure}"))));
    Ok(outcomes)
}

/// The engine that a server in this cluster would have.
async fn engine_of(client: &Client, view: &mut View, warnings: &mut Vec<Diagnostic>) -> anyhow::Result<Engine> {
    let mut stored = BTreeMap::new();
    let keep = |policy: Value| drop(stored.insert(policy["metadata"]["name"].text().to_owned(), policy));
    match each_object(client, &api::policies(), keep).await {
        // An audit before the install is the way to see what crdgate would deny.
        Err(failure) if failure.is_not_found() => {}
        listing => listing.context("cannot list the cluster's policies")?,
    }
    view.policies.update(&stored);
    let targeted = view.targeted_crds();
    loop {
        let refresh = view.schemas.refresh(client, &targeted, |_| None).await;
        warnings.extend(refresh.warnings);
        match refresh.failure {
            Some(failure) => bail!(failure),
            None if refresh.unfinished => {}
            None => break,
        }
    }
    let ClusterAssembly { engine, warnings: of_policies, .. } = view.assemble();
    warnings.extend(of_policies.into_iter().chain(engine.expired_overrides(Timestamp::now())));
    Ok(engine)
}

async fn each_object(client: &Client, resource: &Resource, mut take: impl FnMut(Value)) -> Result<(), Failure> {
    let mut pages = pin!(resource.pages(client, None));
    while let Some(page) = pages.try_next().await? {
        page.into_iter().for_each(&mut take);
    }
    Ok(())
}
