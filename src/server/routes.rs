//! Which path leads where.

use std::sync::Arc;

use axum::Router;
use axum::extract::{self, Request};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};

use super::webhook::Webhook;
use super::{Route, State};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The routes that need no client certificate.
pub fn monitoring(state: Arc<State>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(state)
}

pub fn reviews(webhook: Webhook) -> Router {
    let on = |route| {
        post(move |webhook: extract::State<Arc<Webhook>>, request: Request| async move {
            webhook.handle(route, request).await
        })
    };
    Router::new()
        .route("/mutate", on(Route::Mutate))
        .route("/validate", on(Route::Validate))
        .with_state(Arc::new(webhook))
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
