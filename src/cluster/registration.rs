//! Writes `rules` and `caBundle`, and nothing else, into the two webhook configurations.

use std::collections::BTreeSet;

use crdgate_core::catalogue::{Resource, Summary};
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{RuleWithOperations, WebhookClientConfig};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::{Api, Client};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::api::call;
use super::discovery::ServedKinds;
use super::renewal::Trust;
use super::rules::{RegistrationPlan, WriteSet};
use super::watch::{Backoff, Mirror, Task, Watch, changed, publish, sole};

/// What is read of a mutating or a validating configuration.
#[derive(Clone, Debug, PartialEq)]
pub struct Configuration {
    resource_version: Option<String>,
    entries: Vec<StoredEntry>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredEntry {
    name: String,
    client_config: WebhookClientConfig,
    #[serde(default)]
    rules: Vec<RuleWithOperations>,
}

impl Configuration {
    fn of(object: DynamicObject) -> Configuration {
        let entries = Vec::deserialize(&object.data["webhooks"]).unwrap_or_default();
        Configuration { resource_version: object.metadata.resource_version, entries }
    }

    pub fn has_bundle(&self, bundle: &ByteString) -> bool {
        self.entries.iter().all(|entry| entry.client_config.ca_bundle.as_ref() == Some(bundle))
    }

    fn lacks_bundle(&self) -> bool {
        self.entries.iter().any(|entry| entry.client_config.ca_bundle.is_none())
    }

    /// The strategic merge patch that is needed, if any. It names every entry, which keeps them in their order.
    fn patch(&self, plan: &RegistrationPlan, bundle: Option<&ByteString>) -> Option<serde_json::Value> {
        let mut is_needed = false;
        let entries = self.entries.iter().map(|entry| {
            let mut patch = json!({"name": entry.name});
            if let Some(planned) = plan.entries.get(entry.name.as_str()) {
                let wanted = planned.clone().with(if plan.is_complete { &[] } else { &entry.rules });
                if wanted != WriteSet::default().with(&entry.rules) {
                    (patch["rules"], is_needed) = (json!(wanted.to_list()), true);
                }
            }
            if bundle.is_some() && bundle != entry.client_config.ca_bundle.as_ref() {
                (patch["clientConfig"], is_needed) = (json!({"caBundle": bundle}), true);
            }
            patch
        });
        let entries: Vec<_> = entries.collect();
        is_needed.then(|| json!({"metadata": {"resourceVersion": self.resource_version}, "webhooks": entries}))
    }
}

/// Compares the plan with what the API server has stored.
pub struct Shortfall {
    pub plans: watch::Receiver<RegistrationPlan>,
    pub resources: ServedKinds,
    pub configurations: [Mirror<Configuration>; 2],
}

impl Shortfall {
    /// The resources with planned writes that are not known to be sent.
    pub fn unregistered(&mut self) -> Vec<Resource> {
        let configurations = self.configurations.each_mut().map(|mirror| sole(mirror).flatten());
        let plan = self.plans.borrow();
        let mut lacking = BTreeSet::new();
        for (name, planned) in &plan.entries {
            let entry = configurations.iter().flatten().flat_map(|it| &it.entries).find(|entry| entry.name == *name);
            lacking.extend(planned.beyond(&WriteSet::default().with(entry.map_or(&[], |entry| &entry.rules))));
        }
        let resources = self.resources.borrow().clone().unwrap_or_default();
        let is_lacking = |it: &Resource| lacking.contains(&[it.kind.group.as_str(), &it.kind.version, &it.plural]);
        resources.iter().flat_map(Summary::resources).filter(is_lacking).collect()
    }

    pub async fn changed(&mut self) {
        let [mutating, validating] = &mut self.configurations;
        tokio::select! {
            () = changed(mutating) => {}
            () = changed(validating) => {}
        }
    }
}

pub struct Registrar {
    task: Task,
    api: Api<DynamicObject>,
    name: String,
    /// Such as `ValidatingWebhookConfiguration crdgate`.
    title: String,
    pub stored: Mirror<Configuration>,
}

impl Registrar {
    pub fn watch(task: Task, client: &Client, resource: &ApiResource, name: &str) -> Registrar {
        let api = Api::all_with(client.clone(), resource);
        let title = format!("{} {name}", resource.kind);
        let stored = Watch::new(task.clone(), &title, api.clone()).only(name).mirror(Configuration::of);
        Registrar { task, api, name: name.to_owned(), title, stored }
    }

    /// Keeps the configuration as planned, and tells whether nothing is left to write. `trust` is None if the certificate is given.
    pub fn keep(self, plans: watch::Receiver<RegistrationPlan>, trust: Option<Trust>) -> watch::Receiver<bool> {
        let (sender, is_current) = watch::channel(false);
        tokio::spawn(self.run(plans, trust, sender));
        is_current
    }

    async fn run(
        mut self,
        mut plans: watch::Receiver<RegistrationPlan>,
        trust: Option<Trust>,
        is_current: watch::Sender<bool>,
    ) {
        let mut bundles = trust.as_ref().map_or_else(|| watch::channel(None).1, |trust| trust.bundles.clone());
        let (mut retries, mut disputes) = (Backoff::default(), Backoff::default());
        // What this replica wanted when the configuration last agreed with it, and when to insist on it.
        let (mut agreed, mut insist_at) = (None, None::<Instant>);
        loop {
            let wanted = (plans.borrow_and_update().clone(), bundles.borrow_and_update().clone());
            let (plan, bundle) = (&wanted.0, wanted.1.as_ref());
            let mut wake_at = None;
            match sole(&mut self.stored) {
                None => {}
                // Rules with no CA to go with them would only block writes.
                Some(Some(_)) if trust.is_some() && bundle.is_none() => {}
                Some(None) => {
                    self.task.failed(format_args!("{} does not exist, so the API server calls no webhook", self.title));
                    publish(&is_current, false);
                    wake_at = Some(Instant::now() + retries.next());
                }
                Some(Some(stored)) if stored.patch(plan, bundle).is_none() => {
                    publish(&is_current, true);
                    (agreed, insist_at) = (Some(wanted), None);
                }
                Some(Some(stored)) => {
                    publish(&is_current, false);
                    // Someone else's change may come from a replica that knows more. Undoing it at once would start a fight.
                    let is_wiped = stored.entries.iter().all(|entry| entry.rules.is_empty()) || stored.lacks_bundle();
                    let mut pause = || if is_wiped { Backoff::SHORTEST } else { disputes.next() };
                    wake_at = (agreed.as_ref() == Some(&wanted))
                        .then(|| *insist_at.get_or_insert_with(|| Instant::now() + pause()))
                        .filter(|at| *at > Instant::now());
                    if wake_at.is_none() {
                        if !self.write(&stored, plan, bundle, trust.as_ref()).await {
                            sleep(retries.next()).await;
                            continue;
                        }
                        (agreed, insist_at) = (Some(wanted), None);
                    }
                }
            }
            tokio::select! {
                () = changed(&mut self.stored) => {}
                () = changed(&mut plans) => {}
                () = changed(&mut bundles) => {}
                () = sleep_until(wake_at.unwrap_or_else(Instant::now)), if wake_at.is_some() => {}
            }
        }
    }

    /// False if it has to be tried again.
    async fn write(
        &self,
        stored: &Configuration,
        plan: &RegistrationPlan,
        held: Option<&ByteString>,
        trust: Option<&Trust>,
    ) -> bool {
        let mut bundle = held.cloned();
        let mut is_whole = true;
        // Our copy of the Secret may be behind. An older bundle could lack the CA that other replicas have moved to.
        if let Some(trust) = trust.filter(|_| held.is_some_and(|held| !stored.has_bundle(held))) {
            bundle = trust.read_bundle().await.or(bundle.filter(|_| stored.lacks_bundle()));
            is_whole = bundle.as_ref() == held;
        }
        let Some(patch) = stored.patch(plan, bundle.as_ref()) else { return is_whole };
        let params = PatchParams { field_manager: Some(super::FIELD_MANAGER.into()), ..PatchParams::default() };
        match call(self.api.patch(&self.name, &params, &Patch::Strategic(patch))).await {
            Ok(_) => {
                tracing::info!("updated {}", self.title);
                is_whole
            }
            Err(failure) => {
                if !failure.is_conflict() {
                    self.task.failed(format_args!("cannot update {}, and will try again: {failure}", self.title));
                }
                false
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::fixtures::{assembled, candidate, served_kinds};

    const DIALS: &str =
        "{apiGroups: [example.com], apiVersions: [v1], resources: [dials], operations: [CREATE], scope: Namespaced}";
    const ZONES: &str =
        "{apiGroups: [example.com], apiVersions: [v1], resources: [zones], operations: [CREATE], scope: Cluster}";

    fn plan(is_complete: bool) -> RegistrationPlan {
        let spec =
            "{targets: [{group: example.com, kind: Dial}], rules: [{id: a, rule: 'false', operations: [CREATE]}]}";
        RegistrationPlan::new(&assembled(candidate(spec)).engine, Resource::may_be_custom, is_complete)
    }

    /// One of our entries with these rules, and someone else's.
    fn stored(rules: &str) -> Configuration {
        let object = format!(
            "
metadata: {{resourceVersion: '7'}}
webhooks:
  - {{name: validate.crdgate.dev, clientConfig: {{caBundle: b2xk}}, rules: [{rules}]}}
  - {{name: other.example.com, clientConfig: {{caBundle: b2xk}}, rules: [{ZONES}]}}"
        );
        Configuration::of(serde_json::from_value(serde_saphyr::from_str(&object).unwrap()).unwrap())
    }

    fn resources_of(patch: &serde_json::Value) -> Vec<&str> {
        let rules = patch["webhooks"][0]["rules"].as_array().unwrap();
        rules.iter().map(|rule| rule["resources"][0].as_str().unwrap()).collect()
    }

    #[test]
    fn a_configuration_that_is_as_planned_is_not_written() {
        assert_eq!(stored(DIALS).patch(&plan(true), Some(&ByteString(b"old".into()))), None);
    }

    #[test]
    fn a_patch_replaces_our_rules_at_the_version_that_was_read() {
        let patch = stored(ZONES).patch(&plan(true), None).unwrap();
        assert_eq!(resources_of(&patch), ["dials"]);
        assert_eq!(patch["metadata"], json!({"resourceVersion": "7"}));
        assert_eq!(patch["webhooks"][1], json!({"name": "other.example.com"}));
    }

    #[test]
    fn an_incomplete_plan_takes_no_rule_away() {
        assert_eq!(resources_of(&stored(ZONES).patch(&plan(false), None).unwrap()), ["zones", "dials"]);
        assert_eq!(stored(&format!("{DIALS}, {ZONES}")).patch(&plan(false), None), None);
    }

    #[test]
    fn a_new_bundle_leaves_the_rules_alone() {
        let patch = stored(DIALS).patch(&plan(true), Some(&ByteString(b"new".into()))).unwrap();
        assert_eq!(patch["webhooks"][0], json!({"name": "validate.crdgate.dev", "clientConfig": {"caBundle": "bmV3"}}));
    }

    #[test]
    fn a_resource_is_unregistered_until_its_writes_are_seen_in_a_configuration() {
        let unregistered = |validating: Option<Configuration>| {
            let mirror = |it: Option<Configuration>| watch::channel(it.map(|it| [("crdgate".into(), it)].into())).1;
            let mut shortfall = Shortfall {
                plans: watch::channel(plan(true)).1,
                resources: watch::channel(Some(served_kinds().into())).1,
                configurations: [mirror(None), mirror(validating)],
            };
            shortfall.unregistered().iter().map(Resource::name).collect::<Vec<_>>()
        };
        assert_eq!(unregistered(None), ["dials.example.com"]);
        assert_eq!(unregistered(Some(stored(&DIALS.replace("CREATE", "UPDATE")))), ["dials.example.com"]);
        assert_eq!(unregistered(Some(stored(DIALS))), [""; 0]);
    }
}
