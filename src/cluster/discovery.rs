//! Which resources the cluster serves.
//!
//! They come from discovery, which covers built-in kinds too and is a thousandth the size of the CRDs.

use std::sync::Arc;
use std::time::Duration;

use crdgate_core::schema::Gvk;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::core::PartialObjectMeta;
use kube::core::discovery::v2::APIGroupDiscovery;
use kube::{Api, Client};
use tokio::sync::watch;
use tokio::time::sleep;

use super::api::{Failure, Resource, call};
use super::watch::{Backoff, Mirror, Task, Watch, changed, publish};

/// Groups that are never guarded: the API server sends no webhook the first, and no policy applies to a Policy.
const UNGUARDED_GROUPS: [&str; 2] = ["admissionregistration.k8s.io", "crdgate.dev"];

/// Changes when a CRD's spec does: its uid and generation.
pub type Revision = (Option<String>, Option<i64>);

/// Within each group, the preferred version comes first. None until the first success.
pub type Resources = watch::Receiver<Option<Arc<[Resource]>>>;

pub struct Discovered {
    pub resources: Vec<Resource>,
    /// The `group/version` of each aggregated API that is down.
    pub stale: Vec<String>,
}

pub async fn discover(client: &Client) -> Result<Discovered, Failure> {
    let core = call(client.list_core_api_versions_aggregated()).await?.items;
    if core.is_empty() {
        return Err(Failure::new("the API server has no aggregated discovery: Kubernetes 1.30 or later is needed"));
    }
    let others = call(client.list_api_groups_aggregated()).await?.items;
    Ok(read(core.into_iter().chain(others)))
}

fn read(groups: impl Iterator<Item = APIGroupDiscovery>) -> Discovered {
    let mut found = Discovered { resources: Vec::new(), stale: Vec::new() };
    for group in groups {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        if UNGUARDED_GROUPS.contains(&name.as_str()) {
            continue;
        }
        for version in group.versions {
            let version_name = version.version.unwrap_or_default();
            if version.freshness.as_deref() == Some("Stale") {
                found.stale.push(format!("{name}/{version_name}"));
            }
            // What cannot be both listed and deleted is not stored, such as a TokenReview or a pod's metrics.
            let has = |verbs: &[String], verb| verbs.iter().any(|offered| offered == verb);
            let stored = version.resources.into_iter().filter(|it| has(&it.verbs, "list") && has(&it.verbs, "delete"));
            found.resources.extend(stored.filter_map(|resource| {
                Some(Resource {
                    kind: Gvk::new(&name, &version_name, &resource.response_kind?.kind?),
                    plural: resource.resource?.into(),
                    namespaced: resource.scope.as_deref() == Some("Namespaced"),
                    has_status: resource.subresources.iter().any(|it| it.subresource.as_deref() == Some("status")),
                })
            }));
        }
    }
    found
}

/// Follows the CRDs by their metadata alone.
pub fn watch_crds(task: Task, client: &Client) -> Mirror<Revision> {
    let api = Api::<PartialObjectMeta<CustomResourceDefinition>>::all(client.clone());
    // kubectl's last-applied annotation can put 256 KiB of schema into the metadata.
    Watch::new(task, "customresourcedefinitions", api)
        .page_size(25)
        .mirror(|crd| (crd.metadata.uid, crd.metadata.generation))
}

pub fn start(task: Task, client: Client, mut crds: Mirror<Revision>) -> Resources {
    let (sender, resources) = watch::channel(None::<Arc<[Resource]>>);
    tokio::spawn(async move {
        // Discovery cannot be watched, and trails a CRD's change by a moment. So ask soon after one, then ever less often.
        const SOON: Duration = Duration::from_millis(100);
        const SELDOM: Duration = Duration::from_secs(60);
        let (mut pause, mut backoff) = (SELDOM, Backoff::default());
        loop {
            let wait = match discover(&client).await {
                Ok(found) => {
                    let known = sender.borrow().clone().unwrap_or_default();
                    let has_crd = |name: &str| crds.borrow().as_ref().is_some_and(|crds| crds.contains_key(name));
                    publish(&sender, Some(keeping_absentees(found, &known, has_crd).into()));
                    pause = (pause * 2).min(SELDOM);
                    pause
                }
                Err(failure) => {
                    task.failed(format_args!("cannot discover the cluster's resources, and will try again: {failure}"));
                    backoff.next()
                }
            };
            tokio::select! {
                () = sleep(wait) => {}
                () = changed(&mut crds) => {
                    pause = SOON;
                    sleep(SOON).await;
                    crds.mark_unchanged();
                }
            }
        }
    });
    resources
}

/// An API server that has just started can leave out resources that still exist. Dropping them would unguard them.
fn keeping_absentees(found: Discovered, known: &[Resource], has_crd: impl Fn(&str) -> bool) -> Vec<Resource> {
    let Discovered { mut resources, stale } = found;
    let present: foldhash::HashSet<_> = resources.iter().map(Resource::name).collect();
    let absent = known.iter().filter(|resource| !present.contains(&resource.name()));
    resources.extend(absent.filter(|it| has_crd(&it.name()) || stale.contains(&it.kind.api_version())).cloned());
    resources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undiscovered_resource_is_kept_while_its_crd_exists_or_its_api_is_down() {
        let resource =
            |group| Resource { kind: Gvk::new(group, "v1", "Dial"), plural: "dials".into(), ..Resource::crds() };
        let known = ["custom.io", "aggregated.io", "gone.io"].map(resource);
        let found = Discovered { resources: Vec::new(), stale: vec!["aggregated.io/v1".into()] };
        assert_eq!(keeping_absentees(found, &known, |name| name == "dials.custom.io"), known[..2]);
    }
}
