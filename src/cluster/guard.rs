//! Judges the delete of a CRD or a namespace by the objects that would go with it, and the name of a new Policy.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use crdgate_core::catalogue::Resource;
use crdgate_core::engine::{Engine, Operation, Review};
use crdgate_core::finding::{Action, Finding, Findings, Reason, RuleId};
use crdgate_core::json::Value;
use crdgate_core::path::FieldPath;
use crdgate_core::policy;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use kube::Client;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::api::{self, Failure, Readable};
use super::limiter::CallLimiter;
use super::policies::NAME_TAKEN;
use super::watch::Task;
use crate::replica::checks::{ClusterCheck, ClusterStep, Conclusion};

/// Half of what the chart tells the API server to wait, so that the answer comes even under load.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const CONCURRENT_LISTS: usize = 4;

#[derive(Clone)]
pub struct Guard {
    pub task: Task,
    pub client: Client,
    pub limiter: CallLimiter,
    /// The built-in policies and those from files.
    pub given: watch::Receiver<Arc<Engine>>,
    /// As in the chart's namespace selector: a delete there is never asked about.
    pub exempt_namespaces: Arc<[String]>,
}

impl ClusterCheck for Guard {
    fn after(&self, review: &Review, _: &Findings) -> Option<ClusterStep<Conclusion>> {
        let findings = match review.operation {
            Operation::Create if policy::is_policy(&review.kind) => self.check_name(review.name()),
            Operation::Delete => self.check_delete(review),
            _ => None,
        }?;
        Some(Box::pin(async { Ok(Conclusion::Add(findings.await)) }))
    }
}

impl Guard {
    fn check_name(&self, name: &str) -> Option<BoxFuture<'static, Findings>> {
        self.given.borrow().policies().iter().find(|given| given.name == name)?;
        let mut findings = Findings::default();
        findings.invalid(|| FieldPath::default().field("metadata").field("name"), &name.into(), NAME_TAKEN);
        Some(Box::pin(std::future::ready(findings)))
    }

    fn check_delete(&self, review: &Review) -> Option<BoxFuture<'static, Findings>> {
        let is =
            |resource: Resource| review.kind.group == resource.kind.group && review.kind.kind == resource.kind.kind;
        let is_namespace = is(api::namespaces());
        // Once it is terminating its objects are going anyway, and a denial would only leave it stuck.
        if !(is_namespace || is(api::crds())) || !review.subject()?["metadata"]["deletionTimestamp"].is_null() {
            return None;
        }
        let (guard, delete) = (self.clone(), Review { old_object: None, ..review.clone() });
        let name = review.name().to_owned();
        Some(Box::pin(async move { guard.judge(&name, is_namespace, &delete).await }))
    }

    async fn judge(&self, name: &str, is_namespace: bool, delete: &Review) -> Findings {
        let engine = self.task.state.engine.load_full();
        let guarded = engine.resources_to_read(|coverage| coverage.validate.contains(&Operation::Delete));
        let deadline = Instant::now() + TIME_LIMIT;
        let checks: Vec<_> = (guarded.iter().filter(|it| if is_namespace { it.namespaced } else { it.name() == name }))
            .map(|resource| self.judge_objects(resource, is_namespace.then_some(name), delete, deadline))
            .collect();
        let mut results = stream::iter(checks).buffered(CONCURRENT_LISTS);
        let mut findings = Findings::default();
        while let Some(more) = results.next().await {
            findings.append(more);
        }
        findings
    }

    /// What cannot be listed in time gets a warning, and does not stop the delete.
    async fn judge_objects(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        delete: &Review,
        deadline: Instant,
    ) -> Findings {
        let mut findings = Findings::default();
        let judging = async {
            let mut pages = pin!(resource.pages(&self.client, namespace));
            while let Some(page) = self.limiter.call(deadline, pages.try_next()).await? {
                let (guard, delete) = (self.clone(), delete.clone());
                let judged = tokio::task::spawn_blocking(move || guard.judge_page(page, &delete, deadline)).await;
                findings.append(judged.map_err(|error| Failure::new(error.to_string()))?);
            }
            Ok(())
        };
        let in_time = timeout_at(deadline, judging).await.ok().filter(|_| Instant::now() < deadline);
        if let Err(failure) = in_time.unwrap_or_else(|| Err(Failure::new("it took too long"))) {
            let message = format!("could not check the {} that this deletes: {failure}", resource.name());
            self.task.failed(&message);
            findings.push(Finding::new(RuleId::Schema, Action::Warn, FieldPath::default(), Reason::Invalid, &message));
        }
        findings
    }

    fn judge_page(&self, page: Vec<Value>, delete: &Review, deadline: Instant) -> Findings {
        let (state, mut findings) = (&self.task.state, Findings::default());
        let engine = state.engine.load_full();
        for object in page.into_iter().take_while(|_| Instant::now() < deadline) {
            let of_object = Review::of(None, Some(object), delete.now);
            let mut review = Review { user_info: delete.user_info.clone(), dry_run: delete.dry_run, ..of_object };
            let title = match review.namespace() {
                "" => format!("{} {}", review.kind.kind, review.name()),
                exempt if self.exempt_namespaces.iter().any(|namespace| namespace == exempt) => continue,
                namespace => format!("{} {namespace}/{}", review.kind.kind, review.name()),
            };
            for Finding { rule, action, reason, message, .. } in engine.validate(&mut review, &state.index).iter() {
                let message = format!("this also deletes {title}: {message}");
                findings.push(Finding::new(rule.clone(), *action, FieldPath::default(), *reason, &message));
            }
        }
        findings
    }
}
