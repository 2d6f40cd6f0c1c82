//! Which path leads where.

use std::sync::Arc;

use axum::Router;
use axum::extract;
use axum::http::{Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use hyper::body::Incoming;
use tower::ServiceExt;

use super::webhook::{Caller, Webhook};
use crate::replica::{Route, State};

const REVIEWS: [(&str, Route); 2] = [("/validate", Route::Validate), ("/mutate", Route::Mutate)];
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What one port serves.
pub struct Routes {
    /// All but the reviews, which are spared its allocations.
    router: Router,
    webhook: Option<Arc<Webhook>>,
}

impl Routes {
    /// Without a webhook, only the routes that need no client certificate.
    pub fn new(state: Arc<State>, webhook: Option<Webhook>) -> Routes {
        let mut router = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .route("/metrics", get(metrics));
        for (path, _) in REVIEWS.iter().filter(|_| webhook.is_some()) {
            router = router.route(path, any(async || (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")])));
        }
        Routes { router: router.with_state(state), webhook: webhook.map(Arc::new) }
    }

    pub async fn answer(&self, request: Request<Incoming>, caller: Caller<'_>) -> Response {
        let review = REVIEWS.iter().find(|(path, _)| request.method() == Method::POST && request.uri().path() == *path);
        match self.webhook.as_ref().zip(review) {
            Some((webhook, (_, route))) => webhook.handle(*route, request, caller).await,
            None => {
                let Ok(response) = Box::pin(self.router.clone().oneshot(request)).await;
                response
            }
        }
    }
}

async fn readiness(state: extract::State<Arc<State>>) -> impl IntoResponse {
    match (state.is_ready(), state.is_stopping()) {
        (true, _) => (StatusCode::OK, "ok\n"),
        (false, true) => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n"),
        (false, false) => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the cluster\n"),
    }
}

async fn metrics(state: extract::State<Arc<State>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, OPEN_METRICS)], state.metrics.text())
}
