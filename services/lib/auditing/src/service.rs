//! `AuditService`, on the agent's socket.

use std::{fmt::Display, io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use ipnet::IpNet;
use ixward_proto::agent::{audit_service_server::AuditService, *};
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};
use tonic::{Request, Response, Status, Streaming};

use crate::{audit::Subject, blocking, describe, neighbour::imported_until, shared::Shared};

const PART_BYTES: usize = 256 << 10;

pub struct Service(pub Arc<Shared>);

type Answer<T> = Result<Response<T>, Status>;

fn refuse(why: impl Display) -> Status {
    Status::failed_precondition(why.to_string())
}

fn prefix(text: &str) -> Result<IpNet, Status> {
    text.parse().map_err(|_| Status::invalid_argument(format!("{text:?} is no prefix")))
}

impl Shared {
    fn list(&self) -> ListAuditsResponse {
        let (mut audits, storage_error) = {
            let mut store = self.store.lock();
            (store.list(), store.error.clone().unwrap_or_default())
        };
        let live: Vec<_> = self.audits.lock().values().filter(|it| self.tap(it.subject).is_some()).cloned().collect();
        for audit in live {
            let Audit { kept, summary, .. } = audits.remove(&audit.subject).unwrap_or_default();
            let simulated = self.simulated || summary.is_some_and(|of_kept| of_kept.simulated);
            let summary = AuditSummary { simulated, ..audit.summary.lock().clone() };
            audits.insert(audit.subject, Audit { kept, ..audit.listing(summary) });
        }
        ListAuditsResponse {
            audits: audits.into_values().collect(),
            interface: self.config.interface.clone().unwrap_or_default(),
            waiting_rosters: self.metrics.waiting.get() as u64,
            storage_error,
        }
    }
}

#[tonic::async_trait]
impl AuditService for Service {
    type ExportReportStream = BoxStream<'static, Result<ExportReportResponse, Status>>;

    async fn list_audits(&self, _: Request<ListAuditsRequest>) -> Answer<ListAuditsResponse> {
        let shared = self.0.clone();
        Ok(Response::new(blocking(move || shared.list()).await))
    }

    async fn export_report(&self, request: Request<ExportReportRequest>) -> Answer<Self::ExportReportStream> {
        let (shared, wanted) = (self.0.clone(), request.into_inner().report);
        let open = move || {
            let mut store = shared.store.lock();
            let path = store.find(&wanted).ok_or_else(|| refuse(format!("no report is kept for {wanted:?}")))?;
            std::fs::File::open(&path).map_err(|error| refuse(format!("cannot read {}: {error}", path.display())))
        };
        let parts = ReaderStream::with_capacity(tokio::fs::File::from_std(blocking(open).await?), PART_BYTES);
        Ok(Response::new(parts.map_ok(|part| ExportReportResponse { part }).map_err(refuse).boxed()))
    }

    async fn export_roster(&self, request: Request<ExportRosterRequest>) -> Answer<ExportRosterResponse> {
        let prefix = prefix(&request.get_ref().prefix)?;
        let roster = self.0.audit(Subject::own(prefix)).and_then(|audit| audit.target.borrow().roster.clone());
        let roster = roster.ok_or_else(|| refuse(format!("this port has no contract that filters {prefix}")))?;
        Ok(Response::new(ExportRosterResponse { roster: roster.sign(&self.0.key).map_err(refuse)?.encode() }))
    }

    async fn import_roster(&self, request: Request<ImportRosterRequest>) -> Answer<ImportRosterResponse> {
        let (victim, roster) = self.0.import(&request.get_ref().roster).map_err(refuse)?;
        let (prefix, expires) = (roster.prefix.to_string(), imported_until(&roster));
        Ok(Response::new(ImportRosterResponse { prefix, victim: Some(describe::member(&victim)), expires }))
    }

    async fn record_rounds(&self, request: Request<RecordRoundsRequest>) -> Answer<RecordRoundsResponse> {
        let RecordRoundsRequest { prefix: text, rounds } = request.into_inner();
        let span = self.0.record(prefix(&text)?, rounds).await.map_err(refuse)?;
        let [start_ms, end_ms] = [span.start, span.end].map(|time| time.as_millis() as u64);
        Ok(Response::new(RecordRoundsResponse { start_ms, end_ms }))
    }

    async fn judge_capture(&self, request: Request<Streaming<JudgeCaptureRequest>>) -> Answer<JudgeCaptureResponse> {
        let mut messages = request.into_inner();
        let first = messages.message().await?.ok_or_else(|| Status::invalid_argument("no capture was sent"))?;
        let JudgeCaptureRequest { prefix: text, clock_error_ms, exact, part } = first;
        let (prefix, clock_error) = (prefix(&text)?, Duration::from_millis(clock_error_ms.into()));
        let rest = messages.map_ok(|message| message.part).map_err(io::Error::other);
        let input = SyncIoBridge::new(StreamReader::new(stream::iter([Ok::<Bytes, _>(part)]).chain(rest)));
        let shared = self.0.clone();
        let audit = blocking(move || shared.judge(prefix, input, clock_error, exact)).await.map_err(refuse)?;
        Ok(Response::new(JudgeCaptureResponse { audit: Some(audit) }))
    }
}
