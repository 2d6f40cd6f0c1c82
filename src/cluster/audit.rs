//! Judges the objects that the cluster already holds.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use crdgate_core::admission::AdmissionSet;
use crdgate_core::catalogue::Resource;
use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::{Engine, Index, ObjectId, Review, Scrutiny};
use crdgate_core::finding::{Findings, RuleId};
use crdgate_core::json::{Text, Value};
use crdgate_core::policy::Policy;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use kube::api::ListParams;
use kube::{Api, Client};

use super::api::{self, ClusterClients, Failure, RawObject, Readable, call};
use super::view::{ClusterAssembly, View};
use super::{discovery, lookups, provenance};
use crate::flags;
use crate::report::{Outcome, Subject};

/// What Kubernetes made is judged as this user's write, so that a wildcard leaves it alone as it did at admission.
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";

/// Which objects are judged. All of them are peers, whatever this says.
#[derive(clap::Args)]
pub struct AuditScope {
    /// Judge only the objects in this namespace, and none that is cluster-scoped. Repeatable
    #[arg(long = "namespace", short = 'n', value_name = "NS", value_parser = flags::dns_label)]
    only: Vec<String>,
    /// Leave this namespace out, like kube-system and those that the installed webhook exempts. Repeatable
    #[arg(long = "exempt-namespace", value_name = "NS", value_parser = flags::dns_label)]
    exempt: Vec<String>,
    /// Those whose writes never reach the webhook. Admission policies apply there all the same.
    #[arg(skip)]
    unguarded: Vec<String>,
}

impl AuditScope {
    /// Adds the namespaces whose writes never reach the webhook, and refuses a filter that could match nothing.
    async fn complete(
        &mut self,
        client: &Client,
        given: &Engine,
        warnings: &mut Vec<Diagnostic>,
    ) -> anyhow::Result<()> {
        match exempted_by_install(client).await {
            Ok(exempted) => self.unguarded = exempted,
            // The chart's CronJob may not read the configuration, and is told by flags.
            Err(failure) if failure.is_refusal() && !self.exempt.is_empty() => {}
            Err(failure) if failure.is_refusal() => {
                let message = format!("cannot read which namespaces crdgate exempts: {failure}");
                let advice = "name them with --exempt-namespace".to_owned();
                warnings.push(Diagnostic::warning(Code::Skipped, message).suggesting(advice));
            }
            Err(failure) => bail!("cannot read which namespaces crdgate exempts: {failure}"),
        }
        self.unguarded.push("kube-system".into());
        if given.admission().is_empty() {
            self.exempt.extend_from_slice(&self.unguarded);
        }
        self.only.sort();
        self.only.dedup();
        for name in &self.only {
            ensure!(!self.exempt.contains(name), "the namespace {name} is exempt, so nothing in it is judged");
            let found = call(api::namespaces().find(client, "", name)).await;
            ensure!(!matches!(found, Ok(None)), "the cluster has no namespace {name}");
        }
        Ok(())
    }

    /// Where to list a resource. None stands for the whole cluster.
    fn namespaces_of(&self, resource: &Resource) -> Vec<Option<&str>> {
        match self.only.is_empty() {
            true => vec![None],
            false => self.only.iter().filter(|_| resource.namespaced).map(|name| Some(name.as_str())).collect(),
        }
    }
}

/// As for the webhook, a Namespace counts as being in itself.
fn is_in(namespaces: &[String], id: &ObjectId) -> bool {
    let is_namespace = id.group.is_empty() && id.kind == api::namespaces().kind.kind;
    namespaces.iter().any(|name| name == if is_namespace { id.name.as_str() } else { id.namespace.as_str() })
}

/// The namespaces that the chart's selector leaves out. There are none before the install.
async fn exempted_by_install(client: &Client) -> Result<Vec<String>, Failure> {
    let api = Api::<ValidatingWebhookConfiguration>::all(client.clone());
    let installed = call(api.list(&ListParams::default().labels("app.kubernetes.io/name=crdgate"))).await?;
    let selectors = installed.into_iter().filter_map(|it| it.webhooks?.into_iter().next()?.namespace_selector);
    let requirements = selectors.flat_map(|selector| selector.match_expressions.unwrap_or_default());
    let by_name = requirements.filter(|it| it.key == "kubernetes.io/metadata.name" && it.operator == "NotIn");
    Ok(by_name.flat_map(|it| it.values.unwrap_or_default()).collect())
}

/// A kind that cannot be listed is an outcome of its own, and the others are still judged.
pub async fn audit(
    given: Arc<Engine>,
    mut scope: AuditScope,
    warnings: &mut Vec<Diagnostic>,
) -> anyhow::Result<Vec<Outcome>> {
    let ClusterClients { pooled: client, address, .. } = api::connect().await?;
    let found = discovery::discover(&client).await.with_context(|| format!("cannot reach the cluster at {address}"))?;
    for api in &found.stale {
        warnings.push(Diagnostic::warning(Code::Skipped, format!("the API {api} is down, so its kinds are left out")));
    }
    scope.complete(&client, &given, warnings).await?;
    let mut view = View::new(given);
    view.served = found.kinds.into();
    let engine = engine_of(&client, &mut view, warnings).await?;

    // A kind with only its CRD's own schema is left out, and so is a version that no policy targets.
    let mut readings = engine.readings(|coverage| !coverage.validate.is_empty() || coverage.has_admission_policy);
    readings.retain(|(resource, _)| !scope.namespaces_of(resource).is_empty());
    let mut run = AuditRun { client, engine, scope, index: Index::default(), unlisted: BTreeMap::new() };
    run.fill_index(&readings).await?;
    let mut outcomes = Vec::new();
    for versions in readings.chunk_by(|(one, _), (other, _)| one.name() == other.name()) {
        outcomes.extend(run.judge_kind(versions).await);
    }
    let errors = run.unlisted.iter().map(|(name, failure)| Outcome::error(&format!("cannot list {name}: {failure}")));
    Ok(outcomes.into_iter().chain(errors).collect())
}

/// A version of a kind, and the policies that it is read for.
type Reading = (Resource, Vec<Option<Text>>);

struct AuditRun {
    client: Client,
    engine: Engine,
    scope: AuditScope,
    index: Index,
    unlisted: BTreeMap<String, Failure>,
}

impl AuditRun {
    async fn fill_index(&mut self, readings: &[Reading]) -> anyhow::Result<()> {
        let AuditRun { client, engine, index, unlisted, .. } = self;
        if !engine.admission().is_empty() || readings.iter().any(|(it, _)| engine.reads_namespace(&it.kind)) {
            let listing = each_object(client, &api::namespaces(), None, |it| index.put_namespace(&it)).await;
            listing.context("cannot list namespaces, which a policy reads")?;
        }
        let has_a_say = |policy: &&Arc<Policy>| {
            let is_judging = readings.iter().any(|(_, policies)| policies.contains(&Some(policy.name.clone())));
            is_judging || !policy.overrides.is_empty()
        };
        let policies: Vec<_> = engine.policies().iter().filter(has_a_say).collect();
        for source in engine.index_sources() {
            if !policies.iter().any(|policy| source.gives_peers_to(policy) || source.answers(policy)) {
                continue;
            }
            let peers = source.peers();
            let listing = lookups::each_object(client, &source, |object| {
                peers.iter().for_each(|peers| index.put_from(engine, peers, &object));
                index.put_for_some_lookups(engine, &object, |lookup| source.lookups.contains(&lookup));
            });
            if let Err(failure) = listing.await {
                let (kind, cause) = (&source.resource.kind, || Some(format!("{source} cannot be listed")));
                source.rules.iter().for_each(|rule| index.set_unknown(*rule, cause()));
                source.lookups.iter().for_each(|lookup| index.lookups().set_unknown(*lookup, kind, cause()));
                unlisted.insert(source.to_string(), failure);
            }
        }
        lookups::speak_for_cluster(engine, index);
        Ok(())
    }

    /// An object that is read in several versions gets one outcome, with each policy's findings once.
    async fn judge_kind(&mut self, versions: &[Reading]) -> Vec<Outcome> {
        let mut judged = BTreeMap::<ObjectId, (Subject, Findings)>::new();
        for (resource, policies) in versions {
            for namespace in self.scope.namespaces_of(resource) {
                let judging = each_raw_object(&self.client, resource, namespace, |mut raw| {
                    let (managed_fields, object) = (std::mem::take(&mut raw.managed_fields), resource.complete(raw));
                    let (id, subject) = (ObjectId::of(&object), Subject::of(&object));
                    let Some(findings) = self.judge(object, &managed_fields) else { return };
                    match judged.entry(id) {
                        btree_map::Entry::Vacant(entry) => drop(entry.insert((subject, findings))),
                        btree_map::Entry::Occupied(mut entry) => {
                            let own = findings.iter().filter(|finding| policies.contains(&need_of(&finding.rule)));
                            own.for_each(|finding| entry.get_mut().1.push(finding.clone()));
                        }
                    }
                });
                if let Err(failure) = judging.await {
                    self.unlisted.insert(resource.name(), failure);
                }
            }
        }
        judged.into_values().map(|(subject, findings)| Outcome::judged(subject, &findings)).collect()
    }

    /// None for an object that is left out.
    fn judge(&self, object: Value, managed_fields: &Value) -> Option<Findings> {
        let (id, mut review) = (ObjectId::of(&object), Review::of(Some(object), None, Timestamp::now()));
        let coverage = self.engine.coverage(&review.kind);
        let is_guarded = !coverage.validate.is_empty() && !is_in(&self.scope.unguarded, &id);
        if is_in(&self.scope.exempt, &id) || !is_guarded && !coverage.has_admission_policy {
            return None;
        }
        let mut findings = Findings::default();
        self.engine.add_breaches(Scrutiny::Whole, &review, &self.index, &mut findings);
        if is_guarded {
            if coverage.is_native && provenance::is_made_by_kubernetes(review.subject()?, managed_fields) {
                review.user_info = Value::from_iter([("username", Value::from(CONTROLLER_MANAGER))]);
            }
            findings.append(self.engine.audit(&mut review, &self.index));
        }
        Some(findings)
    }
}

/// What a [`Reading`] calls the source of a finding.
fn need_of(rule: &RuleId) -> Option<Text> {
    let (policy, _) = rule.as_str().split_once('/')?;
    Some(if policy == "vap" { rule.as_str() } else { policy }.into())
}

/// The given admission policies, with the cluster's own params where the files have none of that name.
async fn with_stored_params(client: &Client, given: &AdmissionSet, engine: &Engine) -> anyhow::Result<AdmissionSet> {
    let mut admission = given.clone();
    let kinds: BTreeSet<_> = given.param_kinds().collect();
    for resource in engine.catalogue().served().filter(|resource| kinds.contains(&resource.kind)) {
        let listing = each_object(client, &resource, None, |it| admission.add_stored_param(&it, engine.catalogue()));
        listing.await.with_context(|| format!("cannot list {}, which a policy has as params", resource.name()))?;
    }
    Ok(admission)
}

/// The engine that a server in this cluster would have.
async fn engine_of(client: &Client, view: &mut View, warnings: &mut Vec<Diagnostic>) -> anyhow::Result<Engine> {
    let mut stored = BTreeMap::new();
    let keep = |policy: Value| drop(stored.insert(policy["metadata"]["name"].text().to_owned(), policy));
    match each_object(client, &api::policies(), None, keep).await {
        // An audit before the install is the way to see what crdgate would deny.
        Err(failure) if failure.is_not_found() => {}
        listing => listing.context("cannot list the cluster's policies")?,
    }
    view.policies.update(&stored);
    let targeted = view.targeted_crds();
    loop {
        let refresh = view.schemas.refresh(client, &targeted, &[], |_| None).await;
        warnings.extend(refresh.warnings);
        match refresh.failure {
            Some(failure) => bail!(failure),
            None if refresh.unfinished => {}
            None => break,
        }
    }
    let ClusterAssembly { engine, warnings: of_policies, .. } = view.assemble();
    warnings.extend(of_policies.into_iter().chain(engine.expired_overrides(Timestamp::now())));
    Ok(engine.with_admission(with_stored_params(client, view.given.admission(), &engine).await?))
}

async fn each_object(
    client: &Client,
    resource: &Resource,
    namespace: Option<&str>,
    mut take: impl FnMut(Value),
) -> Result<(), Failure> {
    each_raw_object(client, resource, namespace, |object| take(resource.complete(object))).await
}

async fn each_raw_object(
    client: &Client,
    resource: &Resource,
    namespace: Option<&str>,
    mut take: impl FnMut(RawObject),
) -> Result<(), Failure> {
    let mut pages = pin!(resource.raw_pages(client, namespace));
    while let Some(page) = pages.try_next().await? {
        page.into_iter().for_each(&mut take);
    }
    Ok(())
}
