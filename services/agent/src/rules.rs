//! `RuleService`.

use ipnet::IpNet;
use ixward_protection::{
    Protection,
    machine::{InForce, Refused},
};
use ixward_proto::agent::rule_service_server::{RuleService, RuleServiceServer};
use ixward_proto::agent::{
    CheckFilterRulesRequest, CheckFilterRulesResponse, CheckSplitboxRulesRequest, CheckSplitboxRulesResponse,
    FunctionOutline, GetFilterRulesRequest, GetFilterRulesResponse, Remark, RuleOutline,
};
use ixward_rules::{Chain, Effect, FileError, Findings, Function, Label, RuleSet};
use tonic::{Request, Response, Status, service::Routes};

use crate::text::{Turns, remark};

const MAX_WARNINGS: usize = 100;

pub fn add_service(routes: Routes, protection: Result<Protection, &'static str>) -> Routes {
    routes.add_service(RuleServiceServer::new(Api { protection, turns: Turns::default(), compiling: Turns::default() }))
}

struct Api {
    protection: Result<Protection, &'static str>,
    turns: Turns,
    /// Apart, so that rules against an attack do not wait for SplitBox's.
    compiling: Turns,
}

impl Api {
    fn protection(&self) -> Result<&Protection, Status> {
        self.protection.as_ref().map_err(|&reason| Status::failed_precondition(reason))
    }
}

#[tonic::async_trait]
impl RuleService for Api {
    async fn check_filter_rules(
        &self,
        request: Request<CheckFilterRulesRequest>,
    ) -> Result<Response<CheckFilterRulesResponse>, Status> {
        let (protection, CheckFilterRulesRequest { text, prefixes, seconds }) =
            (self.protection()?, request.into_inner());
        let mistaken = |it| Ok(Response::new(CheckFilterRulesResponse { mistake: Some(it), ..Default::default() }));
        let rules = match self.turns.take(move || RuleSet::parse(without_bom(&text))).await? {
            Ok(rules) => rules,
            Err(error) => return mistaken(mistake(error)),
        };
        match protection.check(rules.clone(), seconds, &prefixes).await? {
            Ok(prefixes) => self.turns.take(move || accepted(&rules, &prefixes)).await.map(Response::new),
            Err(refused) => mistaken(match &refused {
                Refused::ForeignRule(rule, _) | Refused::NotAnnounced(rule) => remark(rule.line, &refused),
                _ => remark(None, &refused),
            }),
        }
    }

    async fn get_filter_rules(
        &self,
        request: Request<GetFilterRulesRequest>,
    ) -> Result<Response<GetFilterRulesResponse>, Status> {
        let text = request.into_inner().prefix;
        let prefix = text.trim().parse().map_err(|_| Status::invalid_argument(format!("{text:?} is not a prefix")))?;
        let Some(InForce { rules, reserve, expires }) = self.protection()?.applied(prefix).await? else {
            return Ok(Response::new(GetFilterRulesResponse::default()));
        };
        let text = self.turns.take(move || rules.to_string()).await?;
        Ok(Response::new(GetFilterRulesResponse { text, reserve, expires: expires.as_secs() }))
    }

    async fn check_splitbox_rules(
        &self,
        request: Request<CheckSplitboxRulesRequest>,
    ) -> Result<Response<CheckSplitboxRulesResponse>, Status> {
        let checked = self.compiling.take(move || check_chain(request.get_ref())).await?;
        Ok(Response::new(
            checked.unwrap_or_else(|it| CheckSplitboxRulesResponse { mistake: Some(it), ..Default::default() }),
        ))
    }
}

fn accepted(set: &RuleSet, prefixes: &[IpNet]) -> CheckFilterRulesResponse {
    let rules = set.rules().iter().enumerate();
    let left_out = rules.clone().filter(|(_, rule)| !prefixes.iter().any(|prefix| rule.touches(prefix)));
    let left_out = left_out.map(|(index, _)| set.label(index));
    let left_out =
        left_out.map(|rule| remark(rule.line, format!("{rule} is for none of the prefixes, and is left out")));
    CheckFilterRulesResponse {
        mistake: None,
        warnings: warnings(set.unreachable(), String::new()).chain(left_out).take(MAX_WARNINGS).collect(),
        encoded: set.encode().into(),
        prefixes: prefixes.iter().map(ToString::to_string).collect(),
        rules: rules.map(|(index, rule)| outline(set.label(index), rule.action)).collect(),
    }
}

fn check_chain(request: &CheckSplitboxRulesRequest) -> Result<CheckSplitboxRulesResponse, Remark> {
    let chain = Chain::parse(without_bom(&request.text)).map_err(mistake)?;
    // The member's seed chooses the decoys and the order of the rows, but not how many there are.
    let program = request.compile.then(|| ixward_firewall::compile(&chain, &[0; 32]));
    let cost = program.transpose().map_err(|error| remark(None, error))?.map(|program| program.cost);
    let place = |number| if chain.functions.len() > 1 { format!("function {number}: ") } else { String::new() };
    let found = (1..).zip(&chain.functions).flat_map(|(number, it)| warnings(it.unreachable(), place(number)));
    Ok(CheckSplitboxRulesResponse {
        mistake: None,
        warnings: found.take(MAX_WARNINGS).collect(),
        functions: chain.functions.iter().map(function_outline).collect(),
        rows: cost.as_ref().map_or(0, |cost| cost.rows as u32),
        masks: cost.map_or(0, |cost| cost.masks as u32),
    })
}

fn function_outline(function: &Function) -> FunctionOutline {
    let steps = function.steps.iter().enumerate();
    FunctionOutline {
        name: function.name.clone().unwrap_or_default(),
        rules: steps.map(|(index, step)| outline(function.conditions.label(index), &step.effect)).collect(),
        default_action: if function.default_drops { Effect::Drop } else { Effect::Pass }.to_string(),
    }
}

fn outline(Label { name, line, .. }: Label, action: impl ToString) -> RuleOutline {
    RuleOutline { name: name.unwrap_or_default(), line: line.unwrap_or(0) as u32, action: action.to_string() }
}

fn warnings(findings: Findings, place: String) -> impl Iterator<Item = Remark> {
    findings.rules.into_iter().map(move |found| remark(found.rule.line, format!("{place}{found}")))
}

fn mistake(error: FileError) -> Remark {
    remark(error.line(), error)
}

fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
