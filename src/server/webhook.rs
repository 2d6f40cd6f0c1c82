//! Takes one review from its bytes to its answer.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, Request, header};
use axum::response::{IntoResponse, Response};
use crdgate_core::engine::{Mutation, Operation, PatchOp, Review};
use crdgate_core::finding::{Action, Findings};
use crdgate_core::json::Text;
use crdgate_core::schema::Gvk;
use crdgate_core::text;
use futures_util::FutureExt;
use hyper::body::Incoming;
use jiff::Timestamp;

use super::backlog::Backlog;
use super::body::{self, Budget};
use super::connections::{Activity, Phase};
use super::pool::{Lane, Pool};
use super::refusal::Refusal;
use super::request::{self, Echo};
use super::response::{self, Subject};
use crate::replica::checks::{ClusterStep, PendingConclusions, Preparation};
use crate::replica::metrics::Metrics;
use crate::replica::{Decision, Route, State};

/// No name in Kubernetes is longer, so a log line stays short whatever a caller sends.
const NAME_LIMIT: usize = 256;

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub activity: &'a Activity,
    /// Whether it has shown a certificate from the client CA.
    pub is_certified: bool,
}

pub struct Webhook {
    state: Arc<State>,
    demands_certificate: bool,
    budget: Budget,
    pool: Pool,
}

/// A review that the engine is done with, without its objects.
struct Judged {
    echo: Echo,
    about: About,
    findings: Findings,
    is_patched: bool,
    answer: Bytes,
    /// Findings still to come from the cluster.
    pending: Option<PendingConclusions>,
}

/// Why an attempt gave no verdict.
enum Obstacle {
    Costly(Lane),
    Unprepared(ClusterStep<Preparation>),
}

/// All that the log may know of a review.
struct About {
    kind: Gvk,
    operation: Operation,
    sub_resource: Text,
    namespace: Text,
    name: Text,
    user: Text,
    dry_run: bool,
}

impl Webhook {
    pub fn new(state: Arc<State>, demands_certificate: bool) -> Webhook {
        Webhook { state, demands_certificate, budget: Budget::default(), pool: Pool::default() }
    }

    pub async fn handle(self: &Arc<Self>, route: Route, request: Request<Incoming>, caller: Caller<'_>) -> Response {
        respond(&self.state.metrics, route, self.review(route, request, caller)).await
    }

    async fn review(
        self: &Arc<Self>,
        route: Route,
        request: Request<Incoming>,
        caller: Caller<'_>,
    ) -> Result<Bytes, Refusal> {
        let started = Instant::now();
        let (head, body) = request.into_parts();
        if self.demands_certificate && !caller.is_certified {
            return Err(Refusal::Uncertified);
        }
        let body = self.budget.read(body, caller.activity, started).await?;
        if !is_json(&head.headers) {
            return Err(Refusal::NotJson);
        }
        caller.activity.enter(Phase::Judging);
        let backlog = Backlog::join();
        backlog.let_others_catch_up().await;
        let mut preparation = Preparation::default();
        let mut lane = None;
        let mut judged = loop {
            let attempt = match lane.take() {
                None if body.len() <= body::SMALL => self.judge(route, &body, Effort::Quick, &preparation)?,
                lane => {
                    let (lane, webhook) = (lane.unwrap_or(Lane::Large(body.len())), self.clone());
                    let (body, preparation) = (body.clone(), preparation.clone());
                    let full = self.pool.run(lane, move || webhook.judge(route, &body, Effort::Full, &preparation));
                    Box::pin(full).await??
                }
            };
            match attempt {
                Ok(judged) => break judged,
                Err(Obstacle::Costly(costly)) => lane = Some(costly),
                Err(Obstacle::Unprepared(step)) => preparation = step.await?,
            }
        };
        if let Some(pending) = judged.pending.take() {
            pending.apply_to(&mut judged.findings).await?;
            judged.answer = self.encode(&judged.echo, &judged.about, &judged.findings, &[])?;
        }
        self.record(route, &judged, started);
        backlog.let_others_catch_up().await;
        Ok(judged.answer)
    }

    fn judge(
        &self,
        route: Route,
        body: &[u8],
        effort: Effort,
        preparation: &Preparation,
    ) -> Result<Result<Judged, Obstacle>, Refusal> {
        let (echo, mut review) = request::parse(body, Timestamp::now()).map_err(Refusal::Malformed)?;
        if let Some(step) = self.state.cluster_checks.before(route, &mut review, preparation) {
            return Ok(Err(Obstacle::Unprepared(step)));
        }
        let (engine, index) = (self.state.engine.load(), &self.state.index);
        let of_mutation = |mutation: Mutation| (mutation.warnings, mutation.patch);
        let outcome = match (route, effort) {
            (Route::Mutate, Effort::Quick) => engine.try_mutate(&mut review, index).map(of_mutation),
            (Route::Mutate, Effort::Full) => Some(of_mutation(engine.mutate(&mut review, index))),
            (Route::Validate, Effort::Quick) => {
                engine.try_validate(&mut review, index).map(|found| (found, Vec::new()))
            }
            (Route::Validate, Effort::Full) => Some((engine.validate(&mut review, index), Vec::new())),
        };
        let Some((findings, patch)) = outcome else { return Ok(Err(Obstacle::Costly(Lane::Costly(review.kind)))) };
        let pending = self.state.cluster_checks.after(route, &review, &findings);
        let about = About::of(review);
        let answer = self.encode(&echo, &about, &findings, &patch)?;
        Ok(Ok(Judged { echo, about, findings, is_patched: !patch.is_empty(), answer, pending }))
    }

    fn encode(&self, echo: &Echo, about: &About, findings: &Findings, patch: &[PatchOp]) -> Result<Bytes, Refusal> {
        let subject = Subject { kind: &about.kind.kind, name: &about.name };
        self.budget.charge(response::encode(echo, &subject, findings, patch).map_err(|_| Refusal::Failed)?)
    }

    fn record(&self, route: Route, judged: &Judged, started: Instant) {
        let Judged { echo, about, findings, .. } = judged;
        let verdict = match (findings.denies(), judged.is_patched) {
            (true, _) => Decision::Denied,
            (false, true) => Decision::Patched,
            (false, false) => Decision::Allowed,
        };
        let took = started.elapsed();
        let engine = self.state.engine.load();
        self.state.metrics.reviewed(route, engine.kind_name(&about.kind).as_deref(), about.operation, verdict, took);
        self.state.metrics.found(findings);
        fn unless_empty(text: &str) -> Option<&str> {
            Some(text).filter(|text| !text.is_empty())
        }
        tracing::info!(
            route = route.as_str(),
            uid = &*short(&echo.uid),
            operation = about.operation.as_str(),
            group = unless_empty(&short(&about.kind.group)),
            kind = &*short(&about.kind.kind),
            subresource = unless_empty(&short(&about.sub_resource)),
            namespace = unless_empty(&about.namespace),
            name = unless_empty(&about.name),
            user = unless_empty(&about.user),
            dry_run = about.dry_run.then_some("true"),
            verdict = verdict.as_str(),
            denials = unless_empty(&rule_ids(findings, Action::Deny)),
            warnings = unless_empty(&rule_ids(findings, Action::Warn)),
            micros = took.as_micros() as u64,
            "review"
        );
    }
}

/// Turns the outcome of `review` into HTTP. A panic in it is a failed call, which admits nothing.
async fn respond(metrics: &Metrics, route: Route, review: impl Future<Output = Result<Bytes, Refusal>>) -> Response {
    match AssertUnwindSafe(review).catch_unwind().await.unwrap_or(Err(Refusal::Failed)) {
        Ok(answer) => {
            let mut response = Response::new(answer.into());
            response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            response
        }
        Err(refusal) => {
            let code = refusal.status().as_u16();
            metrics.refused(code);
            tracing::warn!(route = route.as_str(), code, why = %refusal, "refused");
            refusal.into_response()
        }
    }
}

fn is_json(headers: &HeaderMap) -> bool {
    let content_type = headers.get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let media_type = content_type.split(|byte| *byte == b';').next().unwrap_or_default();
    media_type.trim_ascii().eq_ignore_ascii_case(b"application/json")
}

#[derive(Clone, Copy)]
enum Effort {
    /// No more than a thread that serves connections can spare.
    Quick,
    Full,
}

impl About {
    fn of(review: Review) -> About {
        About {
            namespace: short(review.namespace()).into(),
            name: short(review.name()).into(),
            user: short(review.user_info["username"].text()).into(),
            kind: review.kind,
            operation: review.operation,
            sub_resource: review.sub_resource,
            dry_run: review.dry_run,
        }
    }
}

fn short(name: &str) -> std::borrow::Cow<'_, str> {
    if name.len() <= NAME_LIMIT { name.into() } else { text::clip(name, NAME_LIMIT) }
}

fn rule_ids(findings: &Findings, action: Action) -> String {
    let mut ids: Vec<_> = findings.with_action(action).map(|finding| finding.rule.as_str()).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_on_either_kind_of_thread_is_a_failed_call_and_the_next_review_is_served() {
        let (metrics, pool) = (Metrics::default(), Pool::default());
        let inline = respond(&metrics, Route::Validate, async { panic!("a bug") }).await;
        let pooled =
            respond(&metrics, Route::Validate, pool.run(Lane::Large(body::SIZE_LIMIT), || panic!("a bug"))).await;
        let next = respond(&metrics, Route::Validate, pool.run(Lane::Large(body::SIZE_LIMIT), Bytes::new)).await;
        assert_eq!([inline, pooled, next].map(|response| response.status().as_u16()), [500, 500, 200]);
        assert!(metrics.text().contains("crdgate_refused_requests_total{code=\"500\"} 2\n"));
    }
}
