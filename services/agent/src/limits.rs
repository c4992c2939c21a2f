//! The limits that hold for every call to the agent's services.

use std::convert::Infallible;

use http_body_util::BodyExt;
use hyper::{Request, Response};
use ixward_bounds::Places;
use tonic::{Status, body::Body, service::Routes};
use tower::{ServiceExt, service_fn};

/// Each method counts by itself, so that forgotten streams cannot keep out the rules against a flood.
const MAX_CALLS: usize = 128;
const MAX_COSTLY_CALLS: usize = 16;
/// Each holds a whole rule set, a thread, or a walk through both tables.
const COSTLY: [&str; 3] = [
    "/ixward.agent.v1.ContractService/ApplyRules",
    "/ixward.agent.v1.AuditService/JudgeCapture",
    "/ixward.agent.v1.ShadowService/Compare",
];
/// A refusal may quote its request, and travels in a header, of which clients take as little as 8 KiB.
const MAX_REFUSAL_BYTES: usize = 4096;
/// What stays of each end of a longer one. Escaped, a character takes up to 12 bytes.
const KEPT_CHARACTERS: usize = 160;

/// `routes` behind the limits. Each result has counts of its own.
pub fn around(routes: Routes) -> Routes {
    let (routes, places) = (routes.prepare(), Places::default());
    let limited = service_fn(move |request: Request<_>| answer(routes.clone(), places.clone(), request.map(Body::new)));
    Routes::default().into_axum_router().fallback_service(limited).into()
}

async fn answer(routes: Routes, places: Places<String>, request: Request<Body>) -> Result<Response<Body>, Infallible> {
    let path = request.uri().path();
    let most = if COSTLY.contains(&path) { MAX_COSTLY_CALLS } else { MAX_CALLS };
    let Some(place) = places.take(path.into(), most) else {
        let method = path.rsplit('/').next().unwrap_or(path);
        let refusal = format!("the agent takes at most {most} {method} calls at once");
        return Ok(Status::resource_exhausted(refusal).into_http());
    };
    let response = routes.oneshot(request).await?;
    let is_long = response.headers().get("grpc-message").is_some_and(|text| text.len() > MAX_REFUSAL_BYTES);
    if is_long && let Some(refusal) = Status::from_header_map(response.headers()) {
        return Ok(Status::new(refusal.code(), both_ends(refusal.message())).into_http());
    }
    // A stream keeps its place for as long as its body lasts.
    let keep_place = move |frame| {
        let _ = &place;
        frame
    };
    Ok(response.map(|body| Body::new(body.map_frame(keep_place))))
}

fn both_ends(text: &str) -> String {
    let mut starts = text.char_indices().map(|(start, _)| start);
    match (starts.nth(KEPT_CHARACTERS), starts.nth_back(KEPT_CHARACTERS - 1)) {
        (Some(head), Some(tail)) => format!("{}...{}", &text[..head], &text[tail..]),
        _ => text.into(),
    }
}
