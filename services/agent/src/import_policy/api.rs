//! `ImportPolicyService`.

use std::sync::Arc;

use ixward_proto::agent::import_policy_service_server::{ImportPolicyService, ImportPolicyServiceServer};
use ixward_proto::agent::{
    CheckImportPolicyRequest, CheckImportPolicyResponse, GetImportPolicyRequest, GetImportPolicyResponse, Remark,
    SetImportPolicyRequest, SetImportPolicyResponse,
};
use ixward_ranking::ImportPolicy;
use ixward_service::{ConfigMistake, check_rewritable, parse_config, rewrite};
use parking_lot::Mutex;
use serde::{Deserialize, de::IgnoredAny};
use serde_saphyr::Spanned;
use sha2::{Digest, Sha256};
use tonic::{Request, Response, Status, service::Routes};

use super::{Followed, read, summary};
use crate::text::{Turns, remark};

const NO_FILE: &str = "the agent has no import policy: name a file as `import-policy` in its configuration";

pub fn add_service(routes: Routes, followed: Option<Arc<Mutex<Followed>>>) -> Routes {
    routes.add_service(ImportPolicyServiceServer::new(Api { followed, turns: Turns::default() }))
}

struct Api {
    followed: Option<Arc<Mutex<Followed>>>,
    turns: Turns,
}

#[tonic::async_trait]
impl ImportPolicyService for Api {
    async fn get_import_policy(
        &self,
        _: Request<GetImportPolicyRequest>,
    ) -> Result<Response<GetImportPolicyResponse>, Status> {
        let Some(followed) = self.followed.clone() else {
            return Ok(Response::new(GetImportPolicyResponse { unwritable: NO_FILE.into(), ..Default::default() }));
        };
        self.turns.take(move || followed.lock().describe()).await.map(Response::new)
    }

    async fn check_import_policy(
        &self,
        request: Request<CheckImportPolicyRequest>,
    ) -> Result<Response<CheckImportPolicyResponse>, Status> {
        let checked = self.turns.take(move || parse(request.get_ref().text.as_bytes()).map(|it| summary(&it))).await?;
        Ok(Response::new(CheckImportPolicyResponse { summary: checked.clone().ok(), mistake: checked.err() }))
    }

    async fn set_import_policy(
        &self,
        request: Request<SetImportPolicyRequest>,
    ) -> Result<Response<SetImportPolicyResponse>, Status> {
        let followed = self.followed.clone().ok_or_else(|| Status::failed_precondition(NO_FILE))?;
        self.turns.take(move || followed.lock().replace(request.into_inner())).await?.map(Response::new)
    }
}

impl Followed {
    fn describe(&self) -> GetImportPolicyResponse {
        let (mistake, contents) = match read(&self.path) {
            Ok(contents) => (parse(&contents).err(), contents),
            Err(error) => (Some(remark(None, format!("{error:#}"))), Vec::new()),
        };
        GetImportPolicyResponse {
            path: self.path.display().to_string(),
            text: String::from_utf8_lossy(&contents).into(),
            revision: revision(&contents),
            mistake,
            summary: Some(self.in_force),
            unwritable: check_rewritable(&self.path).err().map(unwritable).unwrap_or_default(),
        }
    }

    fn replace(&mut self, request: SetImportPolicyRequest) -> Result<SetImportPolicyResponse, Status> {
        let refused = |error| Status::failed_precondition(unwritable(error));
        let contents = request.text.into_bytes();
        let policy = parse(&contents).map_err(|mistake| Status::invalid_argument(mistake.message))?;
        if revision(&read(&self.path).map_err(refused)?) != request.revision {
            return Err(Status::aborted("the file has changed since it was read: read it again"));
        }
        rewrite(&self.path, &contents).map_err(refused)?;
        let revision = revision(&contents);
        self.apply(Some(contents), Ok(policy));
        Ok(SetImportPolicyResponse { revision, summary: Some(self.in_force) })
    }
}

fn parse(contents: &[u8]) -> Result<ImportPolicy, Remark> {
    let line = |mistake: &ConfigMistake| mistake.line.or_else(|| line_of_rule(contents, &mistake.reason));
    parse_config(contents).map_err(|mistake| remark(line(&mistake), mistake.reason))
}

/// A rule is checked after its YAML has been read, so a mistake in it starts with the rule's number and has no line.
fn line_of_rule(contents: &[u8], reason: &str) -> Option<usize> {
    #[derive(Deserialize)]
    struct Places {
        rules: Vec<Spanned<IgnoredAny>>,
    }
    let number: usize = reason.strip_prefix("rule ")?.split([' ', ':']).next()?.parse().ok()?;
    let places: Places = parse_config(contents).ok()?;
    Some(places.rules.get(number.checked_sub(1)?)?.referenced.line() as usize)
}

fn revision(contents: &[u8]) -> String {
    hex::encode(&Sha256::digest(contents)[..16])
}

fn unwritable(error: anyhow::Error) -> String {
    format!("{error:#}. Change the file where it comes from, such as the chart's values, and the agent will follow")
}
