//! The pages.

use std::path::Path;

use hyper::header::{CACHE_CONTROL, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH};
use hyper::{Request, Response, StatusCode};
use tonic::body::Body;
use tower::ServiceExt;
use tower_http::compression::Compression;
use tower_http::services::{ServeDir, ServeFile};

pub const INDEX: &str = "index.html";
/// Each file in it has its hash in its name.
const ASSETS: &str = "/assets/";

pub async fn answer(folder: &Path, mut request: Request<Body>) -> Response<Body> {
    let files = ServeDir::new(folder).append_index_html_on_directories(false);
    if request.uri().path().starts_with(ASSETS) {
        let Ok(mut response) = Compression::new(files).oneshot(request).await;
        if response.status().is_success() || response.status() == StatusCode::NOT_MODIFIED {
            response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=31536000, immutable"));
        }
        return response.map(Body::new);
    }
    // In an image every release's files have the same date, so it says nothing of what a cache holds.
    request.headers_mut().remove(IF_MODIFIED_SINCE);
    request.headers_mut().remove(IF_NONE_MATCH);
    let Ok(response) = files.fallback(ServeFile::new(folder.join(INDEX))).oneshot(request).await;
    response.map(Body::new)
}
